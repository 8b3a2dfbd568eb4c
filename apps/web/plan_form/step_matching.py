"""Which steps of a plan's earlier versions a step replaces, so that an unticked one stays so.

`versions.compare` pairs steps one to one. Here a step can replace several, as when two are
merged, and a doubt counts as a match: a step that is wrongly unticked costs only a click.
"""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

from apps.tools.planning import PlannedCall, PlannedStep

_FILLERS = frozenset(re.findall(r"\w+", "a all an and do for from in it of on the to with"))
# The share of its words that a step needs in common with another, by whether their ids are equal.
_ENOUGH_WORDS = {True: 0.3, False: 0.6}


@dataclass(frozen=True)
class Traits:
    """What a step does, in the forms in which steps are compared."""

    key: str
    series: int
    """The number of the version from which Refine alone led to this step's."""
    id: str
    action: str
    calls: frozenset[str]
    targets: frozenset[str]
    tools: frozenset[str]
    words: frozenset[str]

    @classmethod
    def of(cls, spec: PlannedStep, series: int) -> Self:
        action = " ".join(spec.action.casefold().split()).rstrip(".")
        text = " ".join([action, *map(_target, spec.calls)]).casefold()
        return cls(
            key=key(spec),
            series=series,
            id=spec.id,
            action=action,
            calls=frozenset(map(_digest, (call.model_dump() for call in spec.calls))),
            targets=frozenset(f"{c.tool} {_target(c)}" for c in spec.calls if _target(c)),
            tools=frozenset(spec.tool_names),
            words=frozenset(re.findall(r"\w+", text)) - _FILLERS,
        )


def key(spec: PlannedStep) -> str:
    """Name a step, in the same way in every version that has it unchanged."""
    return _digest(spec.model_dump(include={"id", "action", "calls"}))


def predecessors(versions: Sequence[Sequence[Traits]]) -> dict[str, list[str]]:
    """Given the newest version first, map each of its steps' keys to those that it replaces."""

    @cache
    def matches(step: Traits, index: int) -> list[Traits]:
        return _matches(step, versions[index])

    found = {}
    for step in versions[0]:
        # A step can be reworded bit by bit, or be missing from one version and come back.
        known = {step}
        for index in range(1, len(versions)):
            known |= {old for each in known for old in matches(each, index)}
        found[step.key] = sorted({each.key for each in known} - {step.key})
    return found


def _matches(step: Traits, earlier: Sequence[Traits]) -> list[Traits]:
    # The user decided on this very step there, whatever they did with others that are like it.
    if unchanged := [old for old in earlier if old.key == step.key]:
        return unchanged
    same = [old for old in earlier if old.calls & step.calls or old.action == step.action]
    if any(old.calls == step.calls and old.action == step.action for old in same):
        return same
    return same + [old for old in earlier if _is_alike(step, old)]


def _is_alike(new: Traits, old: Traits) -> bool:
    if new.targets & old.targets:
        return True
    if new.series != old.series:
        return False
    has_same_id = new.id == old.id
    # Ids default to positions, which say little. One that the model chose says more.
    if has_same_id and not new.id.isdigit() and new.tools & old.tools:
        return True
    shared = len(new.words & old.words) / (min(len(new.words), len(old.words)) or 1)
    return shared >= _ENOUGH_WORDS[has_same_id]


def _target(call: PlannedCall) -> str:
    return str(call.arguments.get("path") or call.arguments.get("command") or "")


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]
