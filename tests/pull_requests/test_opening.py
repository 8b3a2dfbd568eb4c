"""Against a real Gitea."""

import sys

import pytest

from apps.audit.models import Record
from apps.forges.client import ForgeError
from apps.forges.gitea import Gitea
from apps.pull_requests import opening
from apps.workers import recovery
from tests.delivery.steps import push, refusal, save_token
from tests.support import rewinds
from tests.support.gitserver import git
from tests.support.plans import exact
from tests.support.team import get_approved, require_review

from .steps import open_request, opened, state

pytestmark = pytest.mark.slow


def branches(shop):
    return sorted(branch["name"] for branch in shop.call("GET", "/branches"))


def audited():
    return list(Record.objects.order_by("pk").values_list("action", flat=True))


def test_a_request_is_opened_once_and_later_pushes_add_to_it(changed, shop):
    changed.ask("Ship it")

    first = opened(changed, body="Why it was wrong", draft=True)

    pull = shop.pull()
    assert (first["url"], first["state"]) == (pull["html_url"], "draft")
    assert (pull["body"], pull["base"]["ref"]) == ("Why it was wrong", "main")
    assert audited() == ["pushed", "opened_request"]
    assert first["url"] in str(rewinds.preview(changed, "Ship it"))

    changed.call("PUT", "/files/tax.py", b"19\n")
    assert opened(changed)["url"] == first["url"]
    assert state(changed)["commit"] == changed.context.pushes.first().commit != first["commit"]
    assert audited().count("opened_request") == len(shop.call("GET", "/pulls")) == 1


def test_what_can_be_checked_is_refused_before_the_push(changed, shop, owner, gitea):
    for fields, said in [
        ({"title": " "}, "400 The pull request has no title"),
        ({"title": "x" * 241}, "413 A title can have 240"),
        ({"body": "x" * 60_001}, "413 A description can have 60,000"),
        ({"branch": "main"}, "into itself"),
        ({"base": "gone"}, "has no branch “gone”"),
        ({"tree": "0" * 40}, "409 The workspace has changed"),
    ]:
        assert said in refusal(open_request(changed, **fields))
    for token, said in [
        (gitea.token("grace"), "may not write"),
        (gitea.token(scopes=["read:user"]), "needs the scopes write:repository"),
        ("0" * 40, "rejects your token"),
    ]:
        save_token(owner, gitea.host, token)
        assert said in refusal(open_request(changed))
    owner.call("DELETE", f"/v1/me/git-tokens/{gitea.host}")
    assert "You have no git token" in refusal(open_request(changed))

    assert (branches(shop), {"pushed", "opened_request"} & {*audited()}) == (["main"], set())


def test_a_crash_while_it_is_opened_is_audited(changed, monkeypatch):
    monkeypatch.setattr(Gitea, "create", lambda *_: sys.exit())

    with pytest.raises(SystemExit):
        opening.open_request(changed.person.user, changed.context, title="Sum")
    recovery.sweep()

    assert Record.objects.get(action="opened_request").subject.startswith("Not confirmed: ")


def test_a_lost_answer_is_audited_and_trying_again_finishes_the_job(changed, shop, monkeypatch):
    create, arrives = Gitea.create, iter([False, True])

    def cut_off(forge, new):
        if next(arrives):
            create(forge, new)
        raise ForgeError("No answer.")

    monkeypatch.setattr(Gitea, "create", cut_off)
    said = refusal(open_request(changed, body="Why"))

    assert said.startswith("502 The branch fix/cart is pushed, but")
    assert Record.objects.get(subject__startswith="Not confirmed: ").details == "Why"
    assert opened(changed)["number"] == len(shop.call("GET", "/pulls")) == 1
    assert audited() == ["pushed", "opened_request", "opened_request"]


def test_a_request_that_was_opened_on_the_forge_is_adopted(changed, shop):
    push(changed, "fix/cart")
    for name in ("a", "b"):
        shop.call("POST", "/branches", new_branch_name=name, old_ref_name="fix/cart")
    for name in ("fix/cart", "a", "b"):
        shop.call("POST", "/pulls", title=f"From {name}", head=name, base="main")

    assert opened(changed)["title"] == "From fix/cart"


def test_nothing_is_pushed_to_a_request_that_has_ended(under_review, shop, owner):
    shop.call("PATCH", "/pulls/1", state="closed")
    under_review.call("PUT", "/files/tax.py", b"19\n")

    pressed = owner.press(f"{under_review.url}pull-request/push/")
    assert pressed.text.startswith("#1 has been closed")

    shop.call("PATCH", "/pulls/1", state="open")
    shop.merge()
    assert refusal(open_request(under_review)).startswith("409 fix/cart has been merged, as #1")
    assert under_review.context.pushes.count() == 1
    assert 'value="fix/cart-after-1"' in owner.browser.get(f"{under_review.url}pull-request/").text
    assert "Open another…" in owner.press(f"{under_review.url}pull-request/card/").text


def test_the_request_that_was_opened_last_is_followed(under_review, shop):
    shop.call("DELETE", "/issues/1")
    assert state(under_review)["state"] == "closed"
    assert opened(under_review)["number"] == 2
    assert opened(under_review, branch="other")["number"] == 3

    opened(under_review)

    assert state(under_review)["number"] == 2


def test_required_review_holds_even_for_a_branch_that_is_pushed(
    changed, shop, owner, stranger, propose
):
    push(changed, "fix/cart")
    require_review(owner)

    assert "Your group needs review" in refusal(open_request(changed))
    assert shop.call("GET", "/pulls") == []

    plan = propose(exact("a", "create_file", path="new.py", content="x"), source=shop.url)
    get_approved(plan, stranger)
    plan.press("execute")
    assert opened(plan.chat, branch="planned")["number"] == 1


def test_a_folders_request_goes_to_its_remote(shop, owner, gitea, tmp_path, settings):
    settings.AGENTCHAT_SOURCE_ROOTS = settings.AGENTCHAT_WRITABLE_ROOTS = [tmp_path]
    stored = gitea.folder / "data/gitea-repositories" / f"{shop.path.removeprefix('/repos/')}.git"
    git(tmp_path, "clone", stored, "shop")
    git(tmp_path / "shop", "remote", "set-url", "origin", shop.url)
    chat = owner.chat({"tax.py": b"19\n"}, source=str(tmp_path / "shop"))

    commit = opened(chat)["commit"]

    assert commit == git(tmp_path / "shop", "rev-parse", "fix/cart").strip()
    assert [file["filename"] for file in shop.call("GET", "/pulls/1/files")] == ["tax.py"]


def test_a_conversation_without_a_remote_is_told_so(chat):
    assert "This conversation has neither" in refusal(open_request(chat))
    assert chat.call("GET", "/pull-request").status_code == 404
