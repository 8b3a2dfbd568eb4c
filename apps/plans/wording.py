"""A plan's text for display, with each placeholder replaced by its value or by a label."""

import re
from collections.abc import Collection
from typing import TYPE_CHECKING

from django.utils.text import Truncator, capfirst

from apps.plans.placeholders.marks import MARK
from apps.plans.placeholders.values import as_text

if TYPE_CHECKING:
    from apps.plans.models import Plan, Step

_VALUE_CHARACTERS = 100
_BETWEEN_WORDS = re.compile(r"[\s_.-]+|(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


def label(name: str) -> str:
    words = _BETWEEN_WORDS.split(name.lower() if name.isupper() else name)
    return capfirst(" ".join(w.lower() if w.istitle() else w for w in words if w)) or name


def value(plan: "Plan", name: str) -> str:
    """Return a filled-in value, short enough for a heading."""
    return Truncator(" ".join(as_text(plan.values[name]).split())).chars(_VALUE_CHARACTERS)


def text(words: str, plan: "Plan") -> str:
    """Replace the placeholders. If the plan has none, text that looks like one is left alone."""
    if not (MARK.search(words) and plan.placeholders):
        return words
    return MARK.sub(
        lambda mark: value(plan, mark[1]) if mark[1] in plan.values else _bracketed_label(mark),
        words,
    )


def goal(plan: "Plan") -> str:
    return text(plan.goal, plan)


def action(step: "Step") -> str:
    if not step.filled_json:
        return text(step.spec.action, step.plan)
    # Label only the step's own unfilled placeholders. Other braces came from a user's value.
    named = {mark[1] for mark in MARK.finditer(step.as_proposed.action)}
    return labelled(step.spec.action, named and named - step.plan.values.keys())


def labelled(words: str, names: Collection[str]) -> str:
    """Put a label in place of each of these placeholders."""
    return MARK.sub(lambda mark: _bracketed_label(mark) if mark[1] in names else mark[0], words)


def _bracketed_label(mark: re.Match[str]) -> str:
    return f"[{label(mark[1])}]"
