"""The fix that the script can plan: a rule for the leftover cents, and the steps that apply it."""

import shlex
from dataclasses import dataclass

from apps.contexts.models import Json
from apps.demo.scenes import answer, readme_step


@dataclass(frozen=True)
class Rule:
    value: str
    label: str
    sentence: str
    code: str
    example: list[int]
    """The shares of 10001 cents between three."""


RULES = (
    Rule(
        "spread",
        "Spread them out",
        "Spare cents are spread out.",
        "[share + (i < left) for i in range(people)]",
        [3334, 3334, 3333],
    ),
    Rule(
        "first",
        "The first person pays",
        "Spare cents go to the first person.",
        "[share + left] + [share] * (people - 1)",
        [3335, 3333, 3333],
    ),
    Rule(
        "tip",
        "Round up, as a tip",
        "Shares are rounded up.",
        "[share + (left > 0)] * people",
        [3334, 3334, 3334],
    ),
)
RECOMMENDED = RULES[0]

_NO_CENT_LOST = "python3 -c 'from split import shares; assert sum(shares(10001, 3)) >= 10001'"
_TESTS = """\
import unittest

from split import shares


class LeftoverTest(unittest.TestCase):
    def test_uneven_bill(self):
        self.assertEqual(shares(10001, 3), {example})

    def test_no_bill_comes_up_short(self):
        for total in range(1000):
            self.assertGreaterEqual(sum(shares(total, 7)), total)
"""


def plan(rule: Rule, *, commands: bool) -> Json:
    fixed = f"share, left = divmod(total, people)\n    return {rule.code}"
    tests = _TESTS.format(example=rule.example)
    steps: list[Json] = [
        {
            "id": "code",
            "action": "Hand out the remainder",
            "rationale": "Floor division drops it.",
            "estimated_time": "1 s",
            "depends_on": [],
            "calls": _exact(
                "update_file", path="split.py", old_text=answer.FAULTY_LINE, new_text=fixed
            ),
        },
        {
            "id": "tests",
            "action": "Add tests for uneven bills",
            "rationale": "They fail on the old code.",
            "estimated_time": "1 s",
            "depends_on": [],
            "calls": _exact("create_file", path="test_leftover.py", content=tests),
        },
        {
            "id": "readme",
            "action": f"{readme_step.ACTION}{rule.sentence}",
            "rationale": "A sub-agent finds the place for it.",
            "estimated_time": "3 s",
            "depends_on": ["code"],
            "tools": ["read_file", "update_file"],
            "writes": ["README.md"],
        },
    ]
    risks = ["Uneven bills get other shares than before, so a reprinted receipt may differ."]
    if commands:
        steps[0]["check"] = _NO_CENT_LOST
        steps[-1]["check"] = f"grep -F {shlex.quote(rule.sentence)} README.md"
        steps.append(_RUN)
    else:
        risks.append("Commands are off on this machine, so the tests are written but not run.")
    return {
        "goal": "Stop losing cents when a bill doesn't divide evenly",
        "strategy": f"{rule.sentence} Code and tests come first, then the README.",
        "steps": steps,
        "estimated_time": "5 s",
        "risks": risks,
    }


def _exact(tool: str, **arguments: str) -> list[Json]:
    return [{"tool": tool, "arguments": arguments}]


_RUN: Json = {
    "id": "run",
    "action": "Run all the tests",
    "rationale": "The new ones must pass, and the old ones still.",
    "estimated_time": "2 s",
    "depends_on": ["code", "tests"],
    "calls": _exact("execute_command", command="python3 -m unittest"),
}

CHANGELOG: Json = {
    "id": "changelog",
    "action": "Start a changelog with this fix",
    "rationale": "People should learn why their shares changed.",
    "estimated_time": "1 s",
    "calls": _exact(
        "create_file",
        path="CHANGELOG.md",
        content="# Changelog\n\n- Uneven bills no longer come up short.\n",
    ),
}
