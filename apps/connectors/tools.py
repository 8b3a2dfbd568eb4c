from typing import Any

from apps.tools.base import Tool


def for_user(user_id: int) -> list[Tool[Any]]:
    return []
