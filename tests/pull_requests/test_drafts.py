"""The first title and description, and the agent's proposal."""

from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.delivery.steps import push
from tests.replays.commands import MATCHES, run
from tests.support import Call, Reply, rewinds
from tests.support.gitserver import commit, git, put
from tests.support.plans import exact
from tests.support.team import get_approved

from .steps import draft

PROPOSAL = Call("propose_delivery", title="Sum <b>it</b>", body="Why", branch="fix/cart")
CARD = "The agent proposes to deliver this"


@pytest.fixture
def folder(tmp_path, settings):
    settings.AGENTCHAT_SOURCE_ROOTS = settings.AGENTCHAT_WRITABLE_ROOTS = [tmp_path]
    return put(tmp_path / "shop", {"cart.py": "old\n"})


def proposed(owner, model, source):
    chat = owner.chat({"cart.py": b"new\n"}, source=str(source))
    model.say(Reply(PROPOSAL), Reply("It is ready."))
    chat.ask("Ship it")
    return chat


def followed(chat):
    return urlsplit(chat.person.browser.get(f"{chat.url}pull-request/proposal/")["Location"])


@pytest.mark.slow
def test_a_plan_gives_its_goal_steps_checks_and_approvers(propose, stranger):
    write = exact("a", "create_file", path="a.py", content="x") | {"check": "test -f a.py"}
    other = exact("b", "create_file", path="b.py", content="x") | {"action": "Add <b>"}
    get_approved(plan := propose(write, other), stranger, skip=["b"])
    plan.press("execute", skip=["b"])

    found = draft(plan.chat)

    assert found["title"] == "Tidy the project"
    lines = found["body"].splitlines()
    assert lines[2:5] == ["- [x] Do a", "  - Check passed: `test -f a.py`", r"- [ ] Add \<b\>"]
    assert lines[-1] == "Plan approved by owner. Reviewed by stranger."


@pytest.mark.parametrize(("asked", "title"), [("Fix it", "Fix it"), ("So " * 40, "Update cart.py")])
def test_without_a_plan_the_last_answer_is_the_description(owner, model, folder, asked, title):
    chat = owner.chat({"cart.py": b"new\n"}, source=str(folder))
    model.say(Reply("The total is a sum now."))
    chat.ask(asked)

    assert draft(chat) | {"title": title, "body": "The total is a sum now."} == draft(chat)


def test_the_tool_is_offered_only_with_a_source(chat, owner, model, folder):
    for each in (chat, owner.chat(source=str(folder))):
        each.ask("Hello")

    assert ["propose_delivery" in each.tool_names for each in model.requests] == [False, True]


@pytest.mark.slow
def test_a_proposal_delivers_nothing_and_leads_to_the_filled_in_push(owner, model, folder):
    chat = proposed(owner, model, commit(folder, {"cart.py": "old\n"}))

    assert "Sum &lt;b&gt;it" in chat.page().partition(CARD)[2]
    assert git(folder, "branch") == "* main\n"
    place = followed(chat)
    assert place.path == f"{chat.url}push/"
    assert dict(parse_qsl(place.query)) == {"branch": "fix/cart", "message": "Sum <b>it</b>"}
    assert run("replay", chat.id, "--check") == MATCHES

    assert push(chat).status_code == 201
    assert CARD not in chat.page()


def test_in_a_plain_folder_it_leads_to_apply_and_a_rewind_removes_it(owner, model, folder):
    chat = proposed(owner, model, folder)
    assert followed(chat).path == f"{chat.url}apply/"

    rewinds.rewind(chat, "Ship it")

    assert CARD not in chat.page()
    assert draft(chat)["body"] == ""
