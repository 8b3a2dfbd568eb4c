"""Tools that touch only the conversation. They have no `run`: the agent carries them out."""

from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, StringConstraints, model_validator

from apps.tools.base import Arguments, Line, Signature, Text

MAX_OPTIONS = 20
MAX_TODOS = 50


class Option(Arguments):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    value: Annotated[Line, StringConstraints(min_length=1)]
    label: Annotated[Line, StringConstraints(min_length=1)]
    description: Text = ""

    @model_validator(mode="before")
    @classmethod
    def _from_one_name(cls, given: object) -> object:
        """Either of the value and the label will do for both."""
        fields = {"label": given} if isinstance(given, str | int | float) else given
        if not isinstance(fields, dict):
            return fields
        return {"value": fields.get("label"), "label": fields.get("value")} | fields


class AskUser(Arguments):
    """Ask the user one question and wait. Offer options, and a default."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    question: Annotated[Text, StringConstraints(min_length=1)]
    context: Text = Field("", description="What they need to decide.")
    severity: Literal["critical", "major", "minor"] = "minor"
    options: list[Option] = Field(default_factory=list, max_length=MAX_OPTIONS)
    default: Line = Field("", description="The recommended option's value.")
    allow_custom: bool = False

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        values = [option.value for option in self.options]
        if len(set(values)) < len(values):
            raise ValueError("two options have the same value")
        if self.default and values and self.default not in values:
            raise ValueError(f"default must be one of the values: {', '.join(values)}")
        return self


class Task(Arguments):
    """Give a sub-agent work. It sees only your prompt. Calls run in parallel, so
    have them change different files."""

    description: Line = Field(description="A few words.")
    prompt: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)] = Field(
        description="All it must know and report."
    )
    agent: Line = Field("general", min_length=1)


class LoadTools(Arguments):
    """Get the tools of one more category, from your next turn on."""

    category: Line


class Todo(Arguments):
    content: Annotated[Line, StringConstraints(min_length=1)]
    status: Literal["pending", "in_progress", "completed"] = "pending"


class TodoWrite(Arguments):
    """Replace the to-do list that the user watches. Keep it current in long work."""

    todos: list[Todo] = Field(max_length=MAX_TODOS)


class ProposeDelivery(Arguments):
    """If asked to push or for a pull request, draft it for the user to send."""

    title: Annotated[Line, StringConstraints(min_length=1, max_length=200)]
    body: Text = ""
    message: Annotated[Text, StringConstraints(max_length=1000)] = Field(
        "", description="The commit's."
    )
    branch: Line = ""


ASK_USER = Signature("ask_user", AskUser, frozenset())
TASK = Signature("task", Task, frozenset())
LOAD_TOOLS = Signature("load_tools", LoadTools, frozenset())
PROPOSE_DELIVERY = Signature("propose_delivery", ProposeDelivery, frozenset())
TODO_WRITE = Signature("todo_write", TodoWrite, frozenset())
