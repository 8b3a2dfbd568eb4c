"""What every tool is made of."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import BaseModel, ConfigDict

from apps.workspaces.sandbox import Limits, Sandbox
from apps.workspaces.workspace import Workspace


class Permission(StrEnum):
    READ_FILES = "ReadFiles"
    WRITE_FILES = "WriteFiles"
    CREATE_FILES = "CreateFiles"
    DELETE_FILES = "DeleteFiles"
    EXECUTE_COMMANDS = "ExecuteCommands"
    READ_EXTERNAL = "ReadExternal"
    WRITE_EXTERNAL = "WriteExternal"


READING = frozenset({Permission.READ_FILES, Permission.READ_EXTERNAL})


class ToolError(Exception):
    """A failed call. The model reads the text, so it says what to do instead."""


class Arguments(BaseModel):
    """A tool's arguments. The subclass's docstring is the description that the model reads."""

    model_config = ConfigDict(extra="forbid", frozen=True)


@dataclass(frozen=True)
class Result:
    text: str
    is_error: bool = False


@dataclass(frozen=True)
class Environment:
    """Where one call runs."""

    workspace: Workspace
    log: Path
    """Where the whole output goes if the result has to be cut."""
    sandbox: Sandbox | None = None
    """None when commands are off."""
    limits: Limits = field(default_factory=Limits)
    result_limit: int = 30_000
    on_output: Callable[[str], None] = lambda text: None


A = TypeVar("A", bound=Arguments)


@dataclass(frozen=True)
class Tool(Generic[A]):
    name: str
    arguments: type[A]
    permissions: frozenset[Permission]
    run: Callable[[A, Environment], Awaitable[Result]]

    @property
    def read_only(self) -> bool:
        return self.permissions <= READING
