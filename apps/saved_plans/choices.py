"""Turning a plan's values into placeholders: those on offer, and those that a person chose."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

from apps import toolbox
from apps.contexts.models import Json
from apps.errors import Refusal
from apps.plans.placeholders import fields, marks, values
from apps.saved_plans import checks
from apps.tools.commands import EXECUTE_COMMAND
from apps.tools.planning import PlannedStep, Proposal
from apps.tools.writing import UPDATE_FILE

MAX_NAME = 60
_PLAN_WORDS = {"goal", "strategy", "risks", "prerequisites"}
_STEP_WORDS = {"action", "rationale", "writes", "commands", "check"}
MAX_OFFERS = 200


@dataclass(frozen=True)
class Choice:
    name: str
    value: object
    """Text is found within other text too. Anything else must be a whole value."""
    argument: str = ""
    """If given, it is looked for only in calls' arguments of this name."""

    @property
    def mark(self) -> str:
        return f"{{{{PLACEHOLDER_{self.name}}}}}"


@dataclass(frozen=True)
class Offer:
    choice: Choice
    """With a name to suggest."""
    steps: list[int]

    @property
    def text(self) -> str:
        return values.as_text(self.choice.value)


def applied(plan: Proposal, choices: Sequence[Choice]) -> Proposal:
    """Return the checked plan, with a field in its form for each choice."""
    _check_names(choices, taken=_field_names(plan))
    words = _replaced(plan.model_dump(include=_PLAN_WORDS), _texts(choices))
    steps = [_step(step, choices) for step in plan.steps]
    result = checks.proposal(plan.model_dump() | words | {"steps": steps})
    asked_for = _field_names(result)
    if unused := [choice for choice in choices if choice.name not in asked_for]:
        raise Refusal(
            f"“{values.as_text(unused[0].value)[:100]}” can't become a placeholder: no step acts "
            "on it, or it is part of another value that you chose. Check its spelling and capitals."
        )
    return result


def _field_names(plan: Proposal) -> set[str]:
    return {field["name"] for field in fields.of(plan.steps, toolbox.BUILT_IN)}


def _takes_placeholders(tool: str, argument: str) -> bool:
    """In some arguments, such as `old_text`, a placeholder is literal text."""
    return marks.lacks_values(tool, {argument: Choice("any", "").mark})


def _named_values(tool: str, arguments: Json) -> Iterator[tuple[Json, str, Any]]:
    """Yield each argument with what holds it. Each of a file's several edits has its own."""
    edits = arguments.get("edits") or [] if tool == UPDATE_FILE.name else []
    for holder in (arguments, *edits):
        yield from ((holder, name, value) for name, value in holder.items())


def _check_names(choices: Sequence[Choice], taken: set[str]) -> None:
    if len(choices) + len(taken) > fields.MAX_FIELDS:
        raise Refusal(f"A plan can have {fields.MAX_FIELDS} placeholders. Choose fewer values.")
    for choice in choices:
        if not (text := values.as_text(choice.value).strip()):
            raise Refusal(f"The placeholder “{choice.name[:MAX_NAME]}” has no value to replace.")
        if not (marks.MARK.fullmatch(choice.mark) and len(choice.name) <= MAX_NAME):
            raise Refusal(
                f"The placeholder for “{text[:100]}” needs a name of up to {MAX_NAME} characters, "
                "without braces."
            )
        if choice.name in taken:
            raise Refusal(f"Two placeholders are named “{choice.name}”. Rename one.")
        taken.add(choice.name)


def _step(step: PlannedStep, choices: Sequence[Choice]) -> Json:
    written = step.model_dump()
    for call in written["calls"]:
        for holder, name, value in _named_values(call["tool"], call["arguments"]):
            if _takes_placeholders(call["tool"], name):
                wanted = [choice for choice in choices if choice.argument in ("", name)]
                holder[name] = _replaced(value, wanted)
    return written | dict(_replaced(step.model_dump(include=_STEP_WORDS), _texts(choices)))


def _texts(choices: Sequence[Choice]) -> list[Choice]:
    return [choice for choice in choices if isinstance(choice.value, str) and not choice.argument]


def _replaced(node: Any, choices: Sequence[Choice]) -> Any:
    for choice in choices:
        if type(node) is type(choice.value) and node == choice.value:
            return choice.mark
    match node:
        case dict():
            return {key: _replaced(value, choices) for key, value in node.items()}
        case list():
            return [_replaced(item, choices) for item in node]
        case str():
            return "".join(_pieces(node, choices))
    return node


def _pieces(text: str, choices: Sequence[Choice]) -> Iterator[str]:
    """One pass, longest value first, which steps over the placeholders that are there already."""
    new = {c.value.strip(): c.mark for c in choices if isinstance(c.value, str)}
    longest_first = map(re.escape, sorted(new, key=len, reverse=True))
    end = 0
    for found in re.finditer("|".join([marks.MARK.pattern, *longest_first]), text):
        if found[0] in new and not any(_splits_a_word(text, at) for at in found.span()):
            yield text[end : found.start()] + new[found[0]]
            end = found.end()
    yield text[end:]


def _splits_a_word(text: str, at: int) -> bool:
    """Scripts that have no capitals often have no spaces either, so they split anywhere."""
    pair = text[max(at - 1, 0) : at + 1]
    return len(pair) == 2 and (pair.isdigit() or all(c.lower() != c.upper() for c in pair))


def offers(plan: Proposal) -> list[Offer]:
    """Return the values of the plan's calls that the save form offers to replace.

    The same text is one value. Two numbers are often the same by chance, so they stay apart.
    """
    found: dict[tuple[str, str], Offer] = {}
    taken = _field_names(plan)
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
            for _, name, value in _named_values(call.tool, call.arguments):
                if _is_on_offer(call.tool, name, value):
                    yield number, name, value


def _is_on_offer(tool: str, argument: str, value: object) -> bool:
    """A command's program must be fixed, so only a part of a command can be chosen."""
    if (tool, argument) == (EXECUTE_COMMAND.name, "command") or isinstance(value, bool):
        return False
    text = values.as_text(value).strip()
    return bool(text) and not marks.MARK.search(text) and _takes_placeholders(tool, argument)


def _free_name(argument: str, taken: set[str]) -> str:
    stem = re.sub(r"\W+", "_", argument)[: MAX_NAME - 4] or "value"
    names = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
    return next(name for name in names if name not in taken)
