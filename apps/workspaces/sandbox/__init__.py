"""Running commands that nobody trusts."""

from apps.workspaces.sandbox.base import Sandbox, Unconfined
from apps.workspaces.sandbox.command import SHELL, Command, Limits
from apps.workspaces.sandbox.detection import detect
from apps.workspaces.sandbox.transcript import Transcript

__all__ = ["SHELL", "Command", "Limits", "Sandbox", "Transcript", "Unconfined", "detect"]
