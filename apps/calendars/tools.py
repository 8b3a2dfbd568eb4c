from typing import Any

from apps.tools.base import Tool

TOOLS: tuple[Tool[Any], ...] = ()
