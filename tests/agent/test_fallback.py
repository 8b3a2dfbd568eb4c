import json
import logging

import pytest

from apps import toolbox
from apps.agent.prompt import tool_selection
from tests.support import Call, HttpError, Reply
from tests.support.plans import exact

REQUEST = "Set up a meeting with the sales team"
ITEM = {"id": "step_1", "intent": "Book it", "tool": "create_calendar_event", "status": "ready"}
OTHER_SHAPE = {"plan": [ITEM | {"arguments": {"title": "Sales"}, "requiredParams": ["attendees"]}]}
WRITTEN = Reply(json.dumps(OTHER_SHAPE))
MALFORMED = Call("create_calendar_event", raw='{"title": , }')


@pytest.mark.parametrize(
    ("reply", "trigger"),
    [(Reply(MALFORMED), "malformed"), (Reply(), "empty"), (Reply("Gladly. When?"), "no_call")],
)
def test_one_more_call_makes_a_form(chat, model, caplog, reply, trigger):
    model.say(reply, WRITTEN)
    with caplog.at_level(logging.INFO):
        assert chat.ask(REQUEST)["status"] == "waiting"

    plan = chat.plan().state()
    assert (plan["goal"], len(model.requests)) == (REQUEST, 2)
    assert [field["name"] for field in plan["placeholders"]] == ["startTime", "attendees"]
    system = model.requests[1].body["system"][0]["text"]
    assert ("- update_calendar_event" in system, "- update_file" in system) == (True, False)
    assert f"trigger={trigger} outcome=plan" in caplog.text
    assert "sales" not in caplog.text
    values = {"startTime": "2027-03-22 14:00", "attendees": "a@example.com"}
    assert chat.plan().press("execute", values=values) == "completed"


def test_its_plan_waits_even_if_it_is_complete_and_only_reads(owner, model):
    chat = owner.chat(autonomy="auto")
    written = {"goal": "Look", "steps": [exact("a", "list_dir")]}
    model.say(Reply(Call("read_file", raw="[]"), Call("list_dir")), Reply(json.dumps(written)))
    assert chat.ask("Look around.")["status"] == "waiting"
    assert "- update_file" in model.requests[1].text
    assert chat.ask("Never mind.")["outcome"] == "completed"


@pytest.mark.parametrize("failure", [Reply("No idea."), HttpError(500, "api_error", "Down")])
def test_if_it_fails_the_reply_is_kept(chat, model, failure):
    model.say(Reply("Gladly. When?"), failure)
    assert chat.ask(REQUEST)["outcome"] == "completed"
    assert (chat.shown(), chat.notices(), len(model.requests)) == (["Gladly. When?"], [], 2)


def test_if_it_fails_a_malformed_call_goes_back_to_the_model(chat, model):
    model.say(Reply(MALFORMED), Reply("No idea."), Reply(MALFORMED))
    assert chat.ask(REQUEST)["outcome"] == "completed"
    assert [r.results[0]["is_error"] for r in model.requests[2:]] == [True, True]


def test_with_no_reply_to_keep_it_says_so_and_can_be_retried(chat, model):
    model.say(Reply(), Reply("No idea."), Reply(Call("list_dir")))
    assert chat.ask(REQUEST)["outcome"] == "failed"
    assert "no answer" in chat.notices()[0]
    assert chat.call("POST", "/retry").status_code == 202
    assert chat.settle()["outcome"] == "completed"


@pytest.mark.parametrize(
    ("request_", "reply"),
    [
        ("Thanks a lot!", Reply()),
        ("What is a meeting?", Reply()),
        (REQUEST, Reply("No.", stop="refusal")),
        (REQUEST, Reply(Call("no_such_tool"))),
        (REQUEST, Reply(Call("create_calendar_event", title="No time"))),
        (REQUEST, Reply(Call("create_calendar_event", raw='{"ti'), stop="max_tokens")),
    ],
)
def test_nothing_else_starts_it(chat, model, request_, reply):
    model.say(reply)
    chat.ask(request_)
    assert all(request.tool_names for request in model.requests)


@pytest.mark.parametrize(
    ("request_", "is_order"),
    [
        ("Schedule a meeting with the sales team", True),
        ("Hi! Could you please book a call with Sales?", True),
        ("I need to move tomorrow's stand-up.", True),
        ("Put lunch in my calendar", True),
        ("cancel the 3pm appointment", True),
        ("How do I schedule a meeting?", False),
        ("What does a calendar's leap second mean?", False),
        ("Thanks, the meeting went well.", False),
        ("Don't book a meeting yet.", False),
        ("Add an event handler for clicks.", False),
        ("Update the README.", False),
        ("When you get a chance, set up a meeting with sales", True),
        ("Ok set up a meeting", True),
        ("Book a meeting with sales, but don't invite Bob", True),
        ("Write a function that calls the API", False),
        ("Thanks, you set up the meeting perfectly", False),
        ("Write an agenda for the meeting", False),
    ],
)
def test_the_guess_at_an_order_for_a_provider(owner, request_, is_order):
    found = tool_selection.ordered(request_, toolbox.of(owner.user.pk).values())
    assert found == ({"calendar"} if is_order else set())
