import pytest

from apps.api import base
from tests.support import Call, Reply
from tests.support.chat import Person
from tests.support.plans import exact, plan_call

WRITE = exact("a", "create_file", path="a.txt", content="x")
QUESTION = Call("ask_user", question="Go <b>on</b>?")


def inbox(person):
    return person.call("GET", "/v1/inbox").json()["items"]


def kinds(person):
    return [item["kind"] for item in inbox(person)]


def test_questions_and_sub_agents_approvals_wait_for_their_owner_alone(
    owner, stranger, model, monkeypatch
):
    assert "Nothing waits for you" in owner.browser.get("/inbox/").text
    model.say(Reply(QUESTION), Reply(Call("task", description="Write", prompt="Task-a")))
    model.when("Task-a", Reply(Call("create_file", path="a.txt", content="x")))
    chats = [owner.chat(autonomy="ask") for _ in range(2)]
    for chat in chats:
        chat.ask("Start.")

    assert [(item["kind"], item["context_id"], item["question_id"]) for item in inbox(owner)] == [
        (kind, chat.id, chat.question()["id"])
        for kind, chat in zip(["clarify", "approve"], chats, strict=True)
    ]
    page = owner.browser.get("/inbox/").text
    assert f"{chats[1].url}#question-{chats[1].question()['id']}" in page
    assert "Go &lt;b&gt;on" in page and 'data-count="2"' in page
    assert inbox(stranger) == []
    monkeypatch.setattr(base, "PAGE_SIZE", 1)
    following = owner.call("GET", "/v1/inbox").json()["next"]
    assert [item["kind"] for item in owner.call("GET", following).json()["items"]] == ["approve"]


@pytest.mark.parametrize(
    "end",
    [lambda chat: chat.answer("Yes"), lambda chat: chat.stop(), lambda chat: chat.call("DELETE")],
    ids=["answer", "stop", "delete"],
)
def test_the_count_follows_a_question_on_every_kind_of_page(owner, chat, model, listen, end):
    sockets = [listen(owner), listen(owner, f"/ws{owner.chat().url}")]
    model.say(Reply(QUESTION), Reply("Done."))

    chat.ask("Start.")
    for socket in sockets:
        socket.read_count(1)
    end(chat)
    for socket in sockets:
        socket.read_count(0)

    assert inbox(owner) == []


def test_the_socket_needs_a_login(owner, listen):
    owner.browser.logout()
    assert not listen(owner).accepted


def test_a_proposed_plan_waits_for_its_owner_until_it_runs(propose, owner, stranger, listen):
    socket = listen(owner)
    plan = propose(WRITE, title="Spring")
    socket.read_count(1)

    (item,) = inbox(owner)
    assert (item["kind"], item["plan_id"], item["detail"]) == ("proposed", plan.id, "In “Spring”")
    assert f"{plan.chat.url}#plan-{plan.id}" in owner.browser.get("/inbox/").text
    assert inbox(stranger) == []

    plan.post("reviewers", username="stranger")
    socket.read_count(0)
    owner.call("DELETE", f"{plan.path}/reviewers")
    socket.read_count(1)
    plan.press("execute")
    socket.read_count(0)


def test_a_version_that_reviewers_must_be_asked_about_is_one_item(propose, owner, stranger, model):
    plan = propose(WRITE)
    plan.post("reviewers", username="stranger")
    model.say(Reply(plan_call(exact("a", "create_file", path="{{PLACEHOLDER_file}}", content=""))))

    plan.press("refine", feedback="Let me name the file.")

    (item,) = inbox(owner)
    assert (item["kind"], item["plan_id"]) == ("proposed", plan.chat.plan().id)
    assert "Ask stranger again" in item["detail"]
    assert 'data-count="1"' in owner.browser.get("/inbox/").text


def test_a_review_goes_to_the_reviewer_and_its_answer_comes_back(propose, owner, stranger, listen):
    plan = propose(WRITE, title="Takeover")
    mine, theirs = listen(owner), listen(stranger)

    plan.post("reviewers", username="stranger")
    mine.read_count(0)
    theirs.read_count(1)
    page = stranger.browser.get("/inbox/").text
    assert f"/plans/{plan.id}/review/" in page and "Tidy the project" in page
    assert "Takeover" not in page + str(inbox(stranger)) and plan.chat.id not in page
    assert (kinds(owner), kinds(stranger)) == ([], ["review"])

    stranger.call("POST", f"{plan.path}/request-changes", {"text": "Smaller"})
    mine.read_count(1)
    theirs.read_count(0)
    assert (kinds(owner), kinds(stranger)) == (["changes"], [])

    plan.post("reviewers", username="stranger")
    mine.read_count(0)
    stranger.call("POST", f"{plan.path}/approve")
    mine.read_count(1)
    assert kinds(owner) == ["approved"]

    plan.press("execute")
    mine.read_count(0)


def test_an_approval_is_news_only_when_it_is_the_last(propose, owner, stranger, listen):
    plan, third = propose(WRITE), Person("third")
    for name in ("stranger", "third"):
        plan.post("reviewers", username=name)
    stranger.call("POST", f"{plan.path}/approve")
    assert kinds(owner) == []

    socket = listen(third)
    assert 'data-count="1"' in socket.first
    plan.chat.call("DELETE")
    socket.read_count(0)
