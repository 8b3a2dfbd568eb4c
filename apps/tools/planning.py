"""The tool that proposes a plan, and so the shape of every plan. The agent carries it out."""

from typing import Annotated, Any

from pydantic import ConfigDict, Field, StringConstraints, model_validator

from apps.tools.base import Arguments, Line, Signature, Text

MAX_STEPS = 100
MAX_CALLS = 50
MAX_ITEMS = 50

StepId = Annotated[str, StringConstraints(strip_whitespace=True, max_length=64)]


class PlannedCall(Arguments):
    tool: Line
    arguments: dict[str, Any] = Field(default_factory=dict)


# The prompt in planning.md explains the fields that have no description.
class PlannedStep(Arguments):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: StepId = Field("", description="Default: its position, from 1.")
    action: Annotated[Text, StringConstraints(min_length=1)]
    rationale: Text = ""
    estimated_time: Line = Field("", description="Such as 5 min.")
    depends_on: list[StepId] | None = Field(
        None, max_length=MAX_STEPS, description="Default: the step before. [] for none."
    )
    calls: list[PlannedCall] = Field(default_factory=list, max_length=MAX_CALLS)
    parallel: bool = Field(False, description="Run its calls side by side.")
    tools: list[Line] | None = Field(None, max_length=MAX_ITEMS)
    writes: list[Line] | None = Field(None, max_length=MAX_ITEMS)
    commands: list[Line] | None = Field(None, max_length=MAX_ITEMS)
    complex: bool = False
    check: Text = ""

    @model_validator(mode="before")
    @classmethod
    def _from_a_sentence(cls, given: object) -> object:
        return {"action": given} if isinstance(given, str) else given

    @property
    def tool_names(self) -> list[str]:
        return list(dict.fromkeys([call.tool for call in self.calls] or self.tools or []))


class Proposal(Arguments):
    """Propose a plan for the user to approve, and end your turn. A goal alone has its steps
    written for you."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    goal: Annotated[Text, StringConstraints(min_length=1)]
    strategy: Text = ""
    steps: list[PlannedStep] = Field(default_factory=list, max_length=MAX_STEPS)
    estimated_time: Line = ""
    risks: list[Text] = Field(default_factory=list, max_length=MAX_ITEMS)
    prerequisites: list[Text] = Field(default_factory=list, max_length=MAX_ITEMS)


CREATE_PLAN = Signature("agent_create_plan", Proposal, frozenset())
