"""A plan's placeholders as the fields of one form."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TypedDict

from apps.contexts.models import Json
from apps.plans.placeholders import marks, schemas, values
from apps.plans.placeholders.marks import Use
from apps.plans.placeholders.shell_words import Unsafe
from apps.toolbox import Tools
from apps.tools.base import Fault
from apps.tools.commands import EXECUTE_COMMAND
from apps.tools.planning import PlannedCall, PlannedStep

MAX_FIELDS = 50
_LONG = re.compile("body|comment|content|description|message|notes?$|text$", re.IGNORECASE)


class Field(TypedDict):
    name: str
    schema: Json
    kind: str
    """A `schemas.Kind`, or "length" for a length of time, or "long" for several lines of text."""
    keep: str
    """The value that keeps the placeholder as literal text, or "" if that is not allowed."""
    steps: list[int]


def of(steps: Sequence[PlannedStep], tools: Tools) -> list[Field]:
    """Return one field for each placeholder's name, typed by its most specific use."""
    found: dict[str, list[tuple[int, Use]]] = {}
    for number, step in enumerate(steps, 1):
        for place in places(step):
            # A template saved under older, looser rules is still listed. Using it is refused.
            with suppress(Unsafe):
                for use in marks.uses(place.tool, place.arguments, schema_of(place, tools)):
                    found.setdefault(use.name, []).append((number, use))
    return [_field(name, uses) for name, uses in found.items()]


def places(step: PlannedStep) -> Iterator[PlannedCall]:
    """Yield, as calls, each part of a step that can hold placeholders."""
    yield from step.calls
    if not step.calls:
        yield prose(step)
    if step.check:
        yield check(step)


def prose(step: PlannedStep) -> PlannedCall:
    return PlannedCall(
        tool=marks.PROSE, arguments=step.model_dump(include={"action", "writes", "commands"})
    )


def check(step: PlannedStep) -> PlannedCall:
    return PlannedCall(tool=EXECUTE_COMMAND.name, arguments={"command": step.check})


def schema_of(call: PlannedCall, tools: Tools) -> Json:
    return tools[call.tool].input_schema if call.tool in tools else {}


def concerns(fault: Fault, use: Use) -> bool:
    """Whether the fault is in the placeholder's value, or in something that holds it."""
    return all(a == b for a, b in zip(fault.location, use.location, strict=False))


def _field(name: str, found: list[tuple[int, Use]]) -> Field:
    uses = [use for _, use in found]
    main = max(uses, key=lambda use: (schemas.kind(use.schema) != "text", use.whole))
    kind: str = schemas.kind(main.schema)
    in_a_long_argument = main.whole and _LONG.search(str(main.location[-1]))
    if kind == "number" and values.unit(main):
        kind = "length"
    elif kind == "text" and (in_a_long_argument or _LONG.search(name)):
        kind = "long"
    return Field(
        name=name,
        schema=main.schema or {"type": "string"},
        kind=kind,
        keep=main.written if all(use.keepable for use in uses) else "",
        steps=sorted({number for number, _ in found}),
    )
