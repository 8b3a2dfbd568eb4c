import json
import uuid

import pytest

from apps.runs.models import Run
from tests.support import Call, Reply

QUESTION = {
    "question": "Which database?",
    "context": "Both would do.",
    "severity": "major",
    "options": [{"value": "pg", "label": "PostgreSQL"}, {"value": "lite", "label": "SQLite"}],
    "default": "pg",
}


@pytest.fixture
def asked(chat, model):
    model.say(Reply(Call("ask_user", **QUESTION)))
    assert chat.ask("Set it up.")["status"] == "waiting"
    return chat


def post(chat, text, question_id):
    return chat.call("POST", "/messages", {"text": text, "question_id": question_id})


def test_the_answer_is_a_user_message_and_the_calls_result(asked, model):
    card = asked.question()
    assert (card["kind"], card["context"], card["default"]) == ("clarify", "Both would do.", "pg")

    assert asked.answer("lite")["outcome"] == "completed"

    assert asked.messages(speaker="user")[-1]["text"] == "SQLite"
    assert model.requests[1].results[0]["text"] == "The user answered: SQLite (lite)"
    assert post(asked, "pg", card["id"]).status_code == 409


def test_a_waiting_run_holds_nothing_and_outlives_restarts(asked, model, runner):
    assert Run.objects.get().lease_expires_at is None
    for _ in range(5):
        runner.restart()
    assert (asked.state()["status"], len(model.requests)) == ("waiting", 1)
    assert asked.answer("pg")["outcome"] == "completed"


def test_a_card_takes_only_its_options_but_free_text_answers_it(asked, model):
    assert post(asked, "MySQL", asked.question()["id"]).status_code == 400
    assert asked.ask("MySQL, please")["questions"] == []
    assert "MySQL, please" in model.requests[1].results[0]["text"]


def test_a_question_of_another_conversation_is_not_found(asked, owner):
    assert post(owner.chat(), "pg", asked.question()["id"]).status_code == 404
    assert post(asked, "pg", str(uuid.uuid4())).status_code == 404


def test_stop_withdraws_the_question(asked):
    card = asked.question()["id"]
    state = asked.stop()
    assert (state["status"], state["outcome"], state["questions"]) == ("idle", "stopped", [])
    assert post(asked, "pg", card).status_code == 409
    assert asked.ask("Something else.")["outcome"] == "completed"


def test_two_questions_are_open_at_once_and_what_follows_waits(chat, model):
    asks = [Call("ask_user", question=text) for text in ("First?", "Second?")]
    model.say(Reply(*asks, Call("create_file", path="a.txt", content="x")))
    assert len(chat.ask("Go.")["questions"]) == 2
    assert chat.ask("one")["status"] == "waiting"
    assert chat.file("a.txt") is None

    chat.ask("two")

    assert [r["text"][-3:] for r in model.requests[1].results[:2]] == ["one", "two"]
    assert chat.file("a.txt") == "x"


@pytest.mark.parametrize(
    "fields", [{"question": " "}, {"default": "oracle"}, {"options": ["a", "a"], "default": "a"}]
)
def test_a_faulty_question_goes_back_to_the_model(chat, model, fields):
    model.say(Reply(Call("ask_user", **QUESTION | fields)))
    assert chat.ask("Go.")["status"] == "idle"
    assert model.requests[1].results[0]["is_error"]


def test_waiting_does_not_renew_the_limit_of_model_calls(chat, model, settings):
    settings.AGENTCHAT_MAX_ITERATIONS = 2
    model.otherwise = lambda _: Reply(Call("ask_user", question="Again?"))
    chat.ask("Go.")
    chat.ask("Yes")
    assert chat.ask("Yes")["outcome"] == "max_iterations"


def test_a_question_written_as_json_becomes_the_same_card(chat, model):
    model.say(Reply("One thing first.\n" + json.dumps({"type": "question", **QUESTION})))
    assert chat.ask("Go.")["status"] == "waiting"
    assert chat.shown() == ["One thing first."]

    chat.answer("lite")

    assert model.requests[1].body["messages"][-1]["content"][-1]["text"] == "SQLite (lite)"
