import pytest

from apps.agent.database import db
from apps.inbox import mail as inbox_mail
from apps.workers import mailing
from tests.support import Call, Reply
from tests.support.mailserver import free_port
from tests.support.plans import exact


@pytest.fixture
def delivered(mail, runner):
    """Return every letter so far, once none is on its way."""

    def delivered():
        runner.run(db(lambda: None))  # what a run does after its commit has then been done
        mailing.due.join()
        return mail.letters

    yield delivered
    delivered()


@pytest.fixture
def ask(owner, model):
    def ask(question="Go on?"):
        model.say(Reply(Call("ask_user", question=question)))
        chat = owner.chat()
        assert chat.ask("Start.")["status"] == "waiting"
        return chat

    return ask


def subscribe(person, address="me@example.com"):
    return person.press("/inbox/mail/on/", address=address)


def test_mail_is_offered_only_with_a_mail_server(owner):
    assert "Turn e-mail on" not in owner.browser.get("/accounts/").text
    assert "no mail server" in subscribe(owner).text


@pytest.mark.parametrize("address", ["", "me", "a@example.com\r\nBcc: b@example.com", "a" * 300])
def test_anything_but_one_address_is_refused(owner, mail, address):
    assert subscribe(owner, address).status_code == 400
    assert "Turn e-mail on" in owner.browser.get("/accounts/").text


def test_each_new_item_is_mailed_once_while_mail_is_on(owner, ask, delivered):
    ask("Before?")
    assert "mailed to me@example.com" in subscribe(owner, " Me <me@example.com> ").text
    chat = ask("Ça va <b>?\r\nBcc: other@example.com")
    ask("Second?")
    delivered()
    assert "Turn e-mail on" in owner.press("/inbox/mail/off/").text
    ask("After?")

    first, second = delivered()
    assert first.recipients == ["me@example.com"]
    assert first.message["Subject"] == "Question in your agentchat inbox"
    assert "Ça va <b>? Bcc" in first.message.get_content()
    assert f"http://testserver{chat.url}#question-" in first.message.get_content()
    assert "Second?" in second.message.get_content()


def test_a_reviewers_mail_has_nothing_of_the_conversation(propose, stranger, delivered):
    subscribe(stranger)
    plan = propose(
        exact("a", "list_dir"),
        exact("b", "delete_file", path="a"),
        title="Takeover",
        files={"a": b""},
    )
    plan.post("reviewers", username="stranger")

    (letter,) = delivered()
    assert f"/plans/{plan.id}/review/" in letter.message.get_content()
    assert "Takeover" not in letter.message.get_content()


def test_a_failure_harms_no_run_and_is_made_good_up_to_the_limit(
    owner, ask, mail, delivered, settings, monkeypatch
):
    monkeypatch.setattr(inbox_mail, "LETTERS_AN_HOUR", 1)
    subscribe(owner)
    settings.EMAIL_PORT = free_port()
    ask("First?")
    assert delivered() == []

    settings.EMAIL_PORT = mail.port
    ask("Second?")

    (letter,) = delivered()
    assert "First?" in letter.message.get_content()


def test_a_proposed_plan_is_mailed_once(propose, owner, stranger, delivered):
    subscribe(owner)
    plan = propose(exact("a", "delete_file", path="a"), files={"a": b""})
    delivered()
    plan.post("reviewers", username="stranger")

    (letter,) = delivered()
    assert letter.message["Subject"] == "Proposed plan in your agentchat inbox"
    assert f"#plan-{plan.id}" in letter.message.get_content()
