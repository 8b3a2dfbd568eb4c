"""A provider's tools, through the agent."""

import json

import pytest

from tests.support import Call, Reply
from tests.support.plans import exact, plan_call


@pytest.fixture
def add(ann, notes):
    return next(name for name in ann.tools() if name.startswith("notes__notes_add"))


@pytest.fixture
def step(add):
    return exact("add", add, text="{{PLACEHOLDER_note}}")


@pytest.fixture
def chat(runner, ann, notes):
    return ann.chat(autonomy="guarded")


def test_a_placeholder_is_held_to_the_providers_schema(chat, model, step):
    chat.call("PUT", "/role", {"role": "planner"})
    model.say(Reply(plan_call(step)))
    chat.ask("Work it out.")
    plan = chat.plan()
    assert [field["schema"] for field in plan.state()["placeholders"]] == [{"type": "string"}]

    refused = plan.post("execute", values={"note": {"not": "text"}})
    assert (refused.status_code, plan.state()["status"]) == (400, "proposed")
    assert "takes text" in refused.text

    assert plan.press("execute", values={"note": 'Buy "milk"'}) == "completed"
    assert json.loads(plan.steps("result")["add"]) == {"text": 'Buy "milk"'}


def test_its_write_needs_approval(chat, model, add):
    model.say(Reply(Call(add, text="Milk")))
    assert chat.ask("Go on.")["status"] == "waiting"
    assert len(model.requests) == 1

    chat.answer("allow")
    assert "Milk" in model.requests[1].results[0]["content"]


def test_an_order_for_it_starts_the_fallback(chat, model, add, step):
    model.say(Reply("What should it say?"), Reply(json.dumps({"goal": "Note", "steps": [step]})))
    assert chat.ask("Add a note for the team")["status"] == "waiting"

    system = model.requests[1].body["system"][0]["text"]
    assert (f"- {add}" in system, "- create_calendar_event" in system) == (True, False)
    assert [field["name"] for field in chat.plan().state()["placeholders"]] == ["note"]
