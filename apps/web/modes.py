"""Roles and autonomy, as the pages explain them."""

from typing import NamedTuple

from apps.agent.rights import PERMISSIONS
from apps.contexts.models import Autonomy, Role
from apps.tools.base import Permission

_PERMISSIONS = {
    Permission.READ_FILES: "Read files",
    Permission.WRITE_FILES: "Change files",
    Permission.CREATE_FILES: "Create files",
    Permission.DELETE_FILES: "Delete files",
    Permission.EXECUTE_COMMANDS: "Run commands",
    Permission.READ_EXTERNAL: "Read outside services",
    Permission.WRITE_EXTERNAL: "Write to outside services",
}


class Mode(NamedTuple):
    choice: Role | Autonomy
    meaning: str
    icon: str = ""

    @property
    def permissions(self) -> list[str]:
        return [_PERMISSIONS[held] for held in Permission if held in PERMISSIONS[self.choice]]


MODES = {
    "roles": [
        Mode(Role.PLANNER, "Studies the work and proposes a plan. Changes nothing.", "file-search"),
        Mode(Role.ACTOR, "Does the work, and asks first as its autonomy requires.", "zap"),
    ],
    "autonomies": [
        Mode(Autonomy.ASK, "Asks before every change and command."),
        Mode(
            Autonomy.GUARDED,
            "Edits and runs sandboxed commands. Asks before a second deletion, and before "
            "anything that reaches outside.",
        ),
        Mode(Autonomy.AUTO, "Asks for no approval, and as Actor starts its own plans."),
    ],
}
