"""Text that the model service refuses or rejects is left out, and the conversation goes on."""

import pytest

from tests.support import Call, HttpError, Reply
from tests.support.plans import delegated

from .steps import outcomes, picture, replays, seen, summarise

BAD = "xyzzy"


def test_a_refused_message_stays_out_after_a_restart_and_a_summary(chat, model, runner):
    model.quirks.refuses = BAD
    assert outcomes(chat, "My name is Ada.", f"Say {BAD}.") == ["completed", "refused"]
    assert "Your last message is left out" in chat.notices()[-1]
    runner.restart()

    assert [*outcomes(chat, "Hello."), summarise(chat), *outcomes(chat, "Hi.")] == ["completed"] * 3

    assert len(model.turned_down) == 1
    assert "My name is Ada." in model.requests[-1].text
    assert replays(chat)


def test_refused_results_are_left_out_but_not_the_request(owner, model):
    model.quirks.refuses = BAD
    chat = owner.chat({"a.txt": BAD.encode()})
    model.say(Reply(Call("read_file", path="a.txt")))

    assert outcomes(chat, "What is in a.txt?", "Skip it.") == ["refused", "completed"]

    assert "What is in a.txt?" in model.requests[-1].text
    assert "left out" in model.requests[-1].results[0]["text"]


def test_a_refused_answer_to_a_question_does_not_return_with_a_summary(chat, model):
    model.quirks.refuses = BAD
    model.say(Reply(Call("ask_user", question="Which word?")))
    chat.ask("Start.")
    assert chat.answer(BAD)["outcome"] == "refused"
    assert [summarise(chat), *outcomes(chat, "Hello.")] == ["completed"] * 2
    assert len(model.turned_down) == 1


@pytest.mark.parametrize(("quirk", "first"), [("refuses", "refused"), ("rejects", "failed")])
def test_a_cause_further_back_is_found_at_the_next_message(chat, model, quirk, first):
    outcomes(chat, "My name is Ada.", "One.", f"Say {BAD}.", "Two.", "Three.")
    setattr(model.quirks, quirk, BAD)

    assert outcomes(chat, "Four.", "Five.", "Six.") == [first, "completed", "completed"]

    assert all(kept in model.requests[-1].text for kept in ("Ada", "Five.", "Role: actor"))
    assert all(kept in model.requests[-1].text for kept in ("One.", "Two.", "Three."))
    assert "one earlier message of yours" in chat.notices()[-1]
    assert replays(chat)


def test_a_cause_long_ago_costs_none_of_the_recent_exchanges(chat, model):
    later = [f"Note {number}." for number in range(10)]
    outcomes(chat, f"Say {BAD}.", "Hello.", *later)
    model.quirks.refuses = BAD
    assert outcomes(chat, "One.", "Two.") == ["refused", "completed"]
    assert all(kept in model.requests[-1].text for kept in later)


def test_a_refusal_by_chance_costs_none_of_the_past(chat, model):
    chat.ask("My name is Ada.")
    model.say(Reply(stop="refusal"), Reply(stop="refusal"))
    assert outcomes(chat, "One.", "Two.") == ["refused", "completed"]
    assert "My name is Ada." in model.requests[-1].text


@pytest.mark.parametrize("quirk", ["refuses", "rejects"])
def test_a_cause_in_a_summary_is_found_and_stays_out_of_the_next(chat, model, quirk):
    chat.ask(f"Say {BAD}.")
    summarise(chat)
    setattr(model.quirks, quirk, BAD)
    assert outcomes(chat, "One.", "Two.")[-1] == "completed"
    before = len(model.turned_down)
    assert [summarise(chat), *outcomes(chat, "Three.")] == ["completed"] * 2
    assert len(model.turned_down) == before


def test_two_refused_messages_in_a_row_cost_none_of_the_past(chat, model):
    model.quirks.refuses = BAD
    said = outcomes(chat, "My name is Ada.", BAD, f"Please, {BAD}.", "Hello.")
    assert said == ["completed", "refused", "refused", "completed"]
    assert "My name is Ada." in model.requests[-1].text


def test_a_rejected_message_is_left_out_at_the_next(chat, model):
    model.quirks.rejects = BAD
    assert outcomes(chat, "My name is Ada.", BAD, "Hello.") == ["completed", "failed", "completed"]
    assert "My name is Ada." in model.requests[-1].text


def test_a_rejection_that_is_not_about_the_history_costs_none_of_it(owner, model):
    chat = owner.chat({"a.png": picture()})
    chat.ask("Look.", attachments=["a.png"])
    model.quirks.rejects = "agentchat"
    assert outcomes(chat, "One.", "Two.") == ["failed", "failed"]
    model.quirks.rejects = ""

    chat.call("POST", "/retry")

    assert chat.settle()["outcome"] == "completed"
    assert all(kept in model.requests[-1].text for kept in ("Look.", "One.", "Two."))
    assert seen(model) == [picture()]


@pytest.mark.parametrize("quirk", ["refuses", "rejects"])
def test_a_summary_goes_without_what_the_service_refuses(chat, model, quirk):
    outcomes(chat, "My name is Ada.", f"Say {BAD}.")
    setattr(model.quirks, quirk, BAD)
    assert [summarise(chat), *outcomes(chat, "Hello.")] == ["completed"] * 2
    assert "My name is Ada." in model.requests[-1].text
    assert replays(chat)


def test_work_goes_on_when_every_summary_is_refused(chat, model):
    chat.ask("My name is Ada.")
    model.otherwise = lambda r: Reply("Fine.") if r.may_use_tools else Reply(stop="refusal")
    model.say(HttpError(400, "invalid_request_error", "prompt is too long"))
    assert chat.ask("Hello.")["outcome"] == "completed"
    assert "no summary" in chat.notices()[-1]
    assert "My name is Ada." in model.requests[-1].text


def test_a_passing_rejection_costs_neither_a_picture_nor_a_message(owner, model):
    hiccup = HttpError(400, "invalid_request_error", "Upstream error")
    chat = owner.chat({"a.png": picture()})
    model.say(hiccup, hiccup)
    assert outcomes(chat, "One.", "Two.") == ["failed", "completed"]
    assert "One." in model.requests[-1].text
    model.say(hiccup)
    assert chat.ask("Look.", attachments=["a.png"])["outcome"] == "completed"
    assert seen(model) == [picture()]
    assert replays(chat)


@pytest.mark.parametrize("quirk", ["refuses", "rejects"])
def test_a_resumed_step_keeps_its_brief_and_loses_what_was_turned_down(propose, model, quirk):
    setattr(model.quirks, quirk, BAD)
    plan = propose(delegated("a", "read_file"), files={"a.txt": BAD.encode()})
    model.say(Reply(Call("read_file", path="a.txt")))
    assert plan.press("execute") == "failed"

    assert plan.press("resume") == "completed"
    assert all("Task-a" in request.text for request in model.requests[1:])
    assert replays(plan.chat)
