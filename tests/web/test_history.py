"""What a plan's form takes over from earlier versions whose review was withdrawn."""

import re

import pytest

from tests.support import Reply
from tests.support.plans import call, exact, plan_call

NOTE = exact("note", "create_file", path="note", content="{{PLACEHOLDER_text}}")
WIPE = exact("2", "delete_file", path="old.log") | {"action": "Delete the old log"}
OTHER = exact("2", "create_file", path="readme", content="x") | {"action": "Write a readme"}


@pytest.fixture
def withdrawn(propose, owner, stranger):
    plan = propose(NOTE, WIPE, files={"old.log": b"", "new.log": b""})
    terms = {"step": ["1"], f"{plan.id}-0": "private", "budget": "7"}
    asked = owner.press(f"/plans/{plan.id}/review/ask/", reviewers="stranger", **terms)
    assert asked.status_code == 204
    owner.press(f"/plans/{plan.id}/review/withdraw/")
    return plan


def ticked(plan):
    return re.findall(r'name="step" value="(\d)"[^>]* checked', plan.chat.page())


@pytest.mark.parametrize(
    ("step", "stays_out"),
    [
        (WIPE, True),
        (WIPE | {"id": "new", "action": "Tidy up"}, True),
        (WIPE | {"id": "new", "calls": []}, True),
        (WIPE | {"action": "Remove logs that are old", "calls": []}, True),
        (OTHER | {"id": "new", "calls": [call("list_dir"), *WIPE["calls"]]}, True),
        (OTHER, False),
    ],
)
def test_a_refusal_follows_the_work_and_not_the_id(withdrawn, model, step, stays_out):
    for steps in ([NOTE], [NOTE, step]):
        model.say(Reply(plan_call(*steps)))
        withdrawn.chat.plan().press("refine", feedback="Again")

    assert ticked(withdrawn) == (["1"] if stays_out else ["1", "2"])
    page = withdrawn.chat.page()
    assert "private</textarea>" in page and 'name="budget" value="7"' in page


def test_an_unrelated_plan_takes_over_refusals_alone(withdrawn, model):
    similar = exact("3", "delete_file", path="new.log") | {"action": "Delete the new log"}
    model.say(Reply(plan_call(NOTE, WIPE | {"id": "new", "action": "Tidy up"}, similar)))
    withdrawn.chat.ask("Something else")

    assert ticked(withdrawn) == ["1", "3"]
    page = withdrawn.chat.page()
    assert "private</textarea>" not in page and 'name="budget" value="7"' not in page
