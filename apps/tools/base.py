"""What every tool is made of."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Generic, NamedTuple, TypeVar

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError, model_validator

from apps.text import validation_messages
from apps.tools import coercion, schema
from apps.workspaces.layers import Layer
from apps.workspaces.network import Policy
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


Location = tuple[str | int, ...]
_ABOUT_NAMES = ("missing", "extra_forbidden")


class Fault(NamedTuple):
    """One thing that is wrong with a call's arguments."""

    location: Location
    problem: str
    about_names: bool
    """An argument is missing or unknown, so changing a value won't help."""

    def __str__(self) -> str:
        place = ".".join(map(str, self.location))
        return f"{place}: {self.problem}" if place else self.problem


class Arguments(BaseModel):
    """A tool's arguments. The subclass's docstring is the description that the model reads."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: object) -> object:
        """Models often send null for an argument that they mean to leave out."""
        if isinstance(given, dict):
            return {name: value for name, value in given.items() if value is not None}
        return given


Line = Annotated[str, StringConstraints(strip_whitespace=True, max_length=500)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=20_000)]


@dataclass(frozen=True)
class Result:
    text: str
    is_error: bool = False
    exit_code: int | None = field(default=None, compare=False)
    refused_hosts: Mapping[str, bool] = field(default_factory=dict, compare=False)
    """The hosts that the network proxy refused, copied from `Proxy.refused`."""
    media: tuple[dict[str, Any], ...] = ()
    """Image and document blocks, from `apps.media`. The API takes none with an error."""


@dataclass(frozen=True)
class Environment:
    """Where one call runs."""

    workspace: Workspace
    log: Path
    """Where the whole output goes if the result has to be cut."""
    sandbox: Sandbox | None = None
    """None when commands are off."""
    limits: Limits = field(default_factory=Limits)
    layer: Layer | None = None
    """Where a command runs, if not in the workspace itself."""
    hosts: Policy = field(default_factory=Policy)
    """What a command reaches if it asks for the network."""
    whole_network: bool = False
    """A person has allowed this call all that the server reaches, in place of `hosts`."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """The project's, for commands."""
    result_limit: int = 30_000
    on_output: Callable[[str, str], None] = lambda final, redrawable: None
    """Gets a command's output as it comes, as `Transcript` gives it."""
    search_seconds: int = 30
    user_id: int = 0
    """Whose calendar and connections the call uses."""
    zone: str = ""
    """The time zone that a reviewed plan fixed, or "" for the user's current one."""
    call_id: str = ""
    """Unique to the call, and the same if it is run again."""


A = TypeVar("A", bound=Arguments)


@dataclass(frozen=True)
class Signature(Generic[A]):
    """What the model and the gate know of a tool."""

    name: str
    arguments: type[A]
    permissions: frozenset[Permission]
    categories: frozenset[str] = field(default=frozenset(), kw_only=True)
    """What kinds of work a provider's tool is for. agentchat's own tools have none."""

    @property
    def read_only(self) -> bool:
        return self.permissions <= READING

    def definition(self) -> dict[str, Any]:
        """Return the tool as the Messages API takes it."""
        whole = schema.input_schema(self.arguments)
        return {
            "name": self.name,
            "description": " ".join((self.arguments.__doc__ or "").split()),
            "input_schema": schema.shortened(whole, keep_bounds=bool(self.permissions)),
        }

    def coerced(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Return the model's arguments in the types of the tool's schema.

        Call this before a call or a plan is stored, so that the gate, the cards and the run all
        read the same values.
        """
        return coercion.coerced(arguments, self.input_schema)

    @cached_property
    def input_schema(self) -> dict[str, Any]:
        """The whole schema. A provider's tool has no fields here, and brings its own."""
        if self.arguments.model_fields:
            return schema.input_schema(self.arguments)
        return dict(self.definition()["input_schema"])

    def faults(self, arguments: dict[str, Any]) -> list[Fault]:
        """Return what `parse` would object to, and where."""
        try:
            self.arguments.model_validate(arguments)
        except ValidationError as error:
            return [
                Fault(e["loc"], validation_messages.from_pydantic(e), e["type"] in _ABOUT_NAMES)
                for e in error.errors()
            ]
        return []

    def parse(self, arguments: dict[str, Any], *, loosely: bool = False) -> A:
        """Validate the model's arguments, or raise a ToolError that names each fault.

        `loosely` coerces values and passes over unknown names, for JSON that was not in a call.
        """
        arguments = self.coerced(arguments) if loosely else arguments
        try:
            return self.arguments.model_validate(arguments, extra="ignore" if loosely else None)
        except ValidationError as error:
            faults = schema.faults(error, self.arguments)
            raise ToolError(f"Wrong arguments for {self.name}: {faults}") from error


@dataclass(frozen=True)
class Tool(Signature[A]):
    """A tool that works outside the conversation."""

    run: Callable[[A, Environment], Awaitable[Result]]
    preview: Callable[[A, Workspace], str] | None = None
    """Returns the diff that the call would make, or raises what it would raise. It blocks."""
