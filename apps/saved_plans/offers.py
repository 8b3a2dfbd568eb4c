"""The values of a plan's calls that the save form offers to turn into placeholders."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

from apps.plans.placeholders import marks, values
from apps.saved_plans import choices
from apps.saved_plans.choices import Choice
from apps.tools.commands import EXECUTE_COMMAND
from apps.tools.planning import Proposal

MAX_OFFERS = 200


@dataclass(frozen=True)
class Offer:
    choice: Choice
    """With a name to suggest."""
    steps: list[int]

    @property
    def text(self) -> str:
        return values.as_text(self.choice.value)


def of(plan: Proposal) -> list[Offer]:
    """The same text is one value. Two numbers are often the same by chance, so they stay apart."""
    found: dict[tuple[str, str], Offer] = {}
    taken = choices.field_names(plan)
    for number, argument, value in _arguments(plan):
        only_in = "" if isinstance(value, str) else argument
        if (key := (only_in, json.dumps(value))) not in found:
            if len(found) == MAX_OFFERS:
                continue
            taken.add(name := _free_name(argument, taken))
            found[key] = Offer(Choice(name, value, only_in), [])
        if number not in found[key].steps:
            found[key].steps.append(number)
    return list(found.values())


def _arguments(plan: Proposal) -> Iterator[tuple[int, str, object]]:
    for number, step in enumerate(plan.steps, 1):
        for call in step.calls:
            for name, value in call.arguments.items():
                if _is_on_offer(call.tool, name, value):
                    yield number, name, value


def _is_on_offer(tool: str, argument: str, value: object) -> bool:
    """A command's program must be fixed, so only a part of a command can be chosen."""
    if (tool, argument) == (EXECUTE_COMMAND.name, "command") or isinstance(value, bool):
        return False
    text = values.as_text(value).strip()
    return bool(text) and not marks.MARK.search(text) and choices.can_hold_one(tool, argument)


def _free_name(argument: str, taken: set[str]) -> str:
    stem = re.sub(r"\W+", "_", argument)[: choices.MAX_NAME - 4] or "value"
    names = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
    return next(name for name in names if name not in taken)
