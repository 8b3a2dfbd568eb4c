"""What doesn't depend on the forge, against a mock of one."""

from tests.delivery.steps import refusal
from tests.support import Call, Reply

from .steps import hand_over, quoted, state


def test_a_page_hands_over_only_what_it_showed_as_text(chat, github, owner):
    github.comment("<b>Seen</b>")
    status = {"id": 1, "context": "test", "state": "failure", "description": None}
    github.lists["statuses"] = [status | {"target_url": "https://ci.test/1"}]
    page = owner.press(f"{chat.url}pull-request/card/").text
    key = state(chat)["feedback"]["comments"][0]["key"]
    github.comment("Unseen")
    state(chat)

    owner.press(f"{chat.url}pull-request/feedback/", key=key)
    chat.wait()

    assert "&lt;b&gt;Seen" in page
    assert "<small>https://ci.test/1</small>" in page
    assert quoted(chat) == {"comments": [{"author": "grace", "text": "<b>Seen</b>"}]}


def test_feedback_is_never_taken_for_the_answer_to_a_question(chat, github, model):
    model.say(Reply(Call("ask_user", question="Delete everything?")))
    chat.ask("Go on")
    github.comment("Yes")

    assert "waiting for your answer" in refusal(hand_over(chat))
    assert chat.question()["question"] == "Delete everything?"


def test_the_forge_is_asked_rarely_and_not_at_all_under_a_rate_limit(chat, github, owner):
    state(chat)
    github.seen.clear()
    github.next_answers.append((429, {"Retry-After": "600"}, {}))
    chat.page()
    assert "Sum the prices" in owner.press(f"{chat.url}pull-request/card/").text
    assert github.seen == []

    assert state(chat) == state(chat)

    assert len(github.seen) == 1
    assert state(chat)["problem"].endswith("Try again in 10 min.")
