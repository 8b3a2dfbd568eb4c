"""What the agent can do in a workspace. No Django."""

from typing import Any

from apps.tools.base import Signature, Tool
from apps.tools.calls import call, preview
from apps.tools.commands import EXECUTE_COMMAND, TRY_COMMAND
from apps.tools.conversation import ASK_USER, LOAD_TOOLS, PROPOSE_DELIVERY, TASK, TODO_WRITE
from apps.tools.correcting import PROPOSE_CORRECTION
from apps.tools.finding import LIST_DIR, SEARCH
from apps.tools.git import GIT_READ
from apps.tools.planning import CREATE_PLAN
from apps.tools.reading import READ_FILE
from apps.tools.writing import CREATE_FILE, DELETE_FILE, UPDATE_FILE

__all__ = ["SIGNATURES", "TOOLS", "Tool", "call", "preview"]

_IN_ORDER: tuple[Tool[Any], ...] = (
    READ_FILE,
    LIST_DIR,
    SEARCH,
    GIT_READ,
    CREATE_FILE,
    UPDATE_FILE,
    DELETE_FILE,
    EXECUTE_COMMAND,
    TRY_COMMAND,
)
TOOLS = {tool.name: tool for tool in _IN_ORDER}
_ON_THE_CONVERSATION: tuple[Signature[Any], ...] = (
    ASK_USER,
    CREATE_PLAN,
    LOAD_TOOLS,
    PROPOSE_CORRECTION,
    PROPOSE_DELIVERY,
    TASK,
    TODO_WRITE,
)
SIGNATURES: dict[str, Signature[Any]] = {
    each.name: each for each in (*_IN_ORDER, *_ON_THE_CONVERSATION)
}
"""TOOLS, and the tools that touch only the conversation."""
