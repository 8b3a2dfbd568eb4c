"""A plan while it is being edited. Its shape is sound, but its contents are not yet checked."""

import json
from itertools import count
from typing import Any, Self

from pydantic import BaseModel, Field

from apps import llm
from apps.contexts.models import Json
from apps.errors import Refusal, TooLarge
from apps.plans.placeholders import schemas
from apps.toolbox import Tools
from apps.tools.base import Location
from apps.tools.commands import EXECUTE_COMMAND
from apps.tools.planning import MAX_CALLS, MAX_STEPS, Proposal

DAMAGED = "The editor’s form is damaged. Reload the page, and edit again."


class Call(BaseModel):
    tool: str
    arguments: Json = {}
    spare: Json = {}
    """The arguments of tools that it had before, in case one is chosen again."""

    def fit_to(self, schema: Json) -> None:
        every, known = self.spare | self.arguments, schemas.members(schema)
        self.arguments = {name: value for name, value in every.items() if name in known}
        self.spare = {name: value for name, value in every.items() if name not in known}


class Step(BaseModel):
    id: str
    action: str = ""
    rationale: str = ""
    estimated_time: str = ""
    depends_on: list[str] = []
    is_exact: bool = True
    """An agent step keeps its calls until it is saved, in case the user switches back."""
    calls: list[Call] = Field(default=[], max_length=MAX_CALLS)
    parallel: bool = False
    tools: list[str] | None = None
    writes: list[str] | None = None
    commands: list[str] | None = None
    complex: bool = False
    check: str = ""

    def as_planned(self) -> Json:
        calls = [call.model_dump(exclude={"spare"}) for call in self.calls if self.is_exact]
        tools = None if calls else self.tools or []
        return self.model_dump(exclude={"is_exact"}) | {"calls": calls, "tools": tools}


class Draft(BaseModel):
    goal: str
    strategy: str
    estimated_time: str
    risks: list[str]
    prerequisites: list[str]
    steps: list[Step] = Field(max_length=MAX_STEPS)
    values: Json = {}

    @classmethod
    def of(cls, proposal: Proposal, values: Json) -> Self:
        steps = [
            step.model_dump(exclude_none=True) | {"is_exact": bool(step.calls)}
            for step in proposal.steps
        ]
        return cls.model_validate(proposal.model_dump() | {"steps": steps, "values": values})

    @classmethod
    def from_json(cls, text: str) -> Self:
        try:
            return cls.model_validate(llm.parse_object(text))
        except ValueError:
            raise Refusal(DAMAGED) from None

    def as_json(self) -> str:
        """It is all ASCII, so that a browser changes none of it."""
        return json.dumps(self.model_dump(exclude_defaults=True), separators=(",", ":"))

    def plan_fields(self) -> Json:
        steps = [step.as_planned() for step in self.steps]
        return self.model_dump(exclude={"steps", "values"}) | {"steps": steps}

    def says_the_same_as(self, other: Self) -> bool:
        filled = {name: value for name, value in self.values.items() if value != ""}
        return self.plan_fields() == other.plan_fields() and filled == other.values

    def at(self, path: Location) -> Any:
        node: Any = self
        for part in path:
            node = getattr(node, str(part)) if isinstance(node, BaseModel) else node[part]
        return node

    def put(self, path: Location, value: object) -> None:
        """None takes an argument away."""
        parent, last = self.at(path[:-1]), path[-1]
        if isinstance(parent, BaseModel):
            setattr(parent, str(last), value)
        elif value is None and isinstance(parent, dict):
            parent.pop(last, None)
        else:
            parent[last] = value

    def add_step(self, index: int, tools: Tools) -> None:
        """Add a step that the one at `index` then waits for, or at the end, one that runs last."""
        if len(self.steps) >= MAX_STEPS:
            raise TooLarge(f"A plan can have {MAX_STEPS} steps.")
        ids = [step.id for step in self.steps]
        step = Step(id=next(id for n in count(1) if (id := f"added-{n}") not in ids))
        if index < len(self.steps):
            step.depends_on, self.steps[index].depends_on = self.steps[index].depends_on, [step.id]
        else:
            needed = {id for other in self.steps for id in other.depends_on}
            step.depends_on = [id for id in ids if id not in needed]
        self.steps.insert(index, step)
        self.add_call(index, tools)

    def remove_step(self, index: int) -> None:
        """The steps that waited for it then wait for what it waited for."""
        gone = self.steps.pop(index)
        for step in (step for step in self.steps if gone.id in step.depends_on):
            after = dict.fromkeys([*step.depends_on, *gone.depends_on])
            step.depends_on = [id for id in after if id not in (gone.id, step.id)]

    def add_call(self, index: int, tools: Tools) -> None:
        if len(calls := self.steps[index].calls) >= MAX_CALLS:
            raise TooLarge(f"A step can have {MAX_CALLS} calls.")
        usual = EXECUTE_COMMAND.name
        calls.append(Call(tool=usual if usual in tools else next(iter(tools), usual)))
