"""One conversation, one branch: later pushes, and which commits they hold."""

from unittest.mock import Mock

import pytest

from apps.audit.models import Record
from apps.delivery import pushing
from apps.delivery.models import Push
from apps.workers import recovery
from apps.workspaces.branching.places import NoAnswer, Remote

from .steps import apply, has_moved_on, log, paths, push, refusal, sh, sync

pytestmark = pytest.mark.slow
only_a_clone = pytest.mark.parametrize("started", ["clone"], indirect=True)
only_a_folder = pytest.mark.parametrize("started", ["folder"], indirect=True)
COMMIT = "git add -A; git commit -qm"
ON_FIX = "git switch -q fix; {}; git add -A; git commit -qm Theirs; git switch -q main"


def everything_pushed(source):
    return sh(source, "git log --patch main..fix")


def test_later_pushes_add_the_agents_commits_and_then_the_rest(started, agent):
    chat, source = started
    agent(chat, f"echo 1 > a; {COMMIT} One; echo 2 > a; {COMMIT} Two; echo x > b")
    assert push(chat).status_code == 201
    assert refusal(push(chat)) == "409 The branch fix has all of these changes already."
    agent(chat, f"echo 3 > a; {COMMIT} Three; rm gone.txt")

    assert chat.call("POST", "/push", {"message": "Tidy"}).json()["branch"] == "fix"

    assert log(source) == [
        *("owner: One a", "owner: Two a", "owner: Add b b"),
        *("owner: Three a", "owner: Tidy gone.txt"),
    ]
    assert (paths(chat), has_moved_on(chat)) == (["a", "b", "gone.txt"], False)
    assert Record.objects.filter(action="pushed").count() == 2


@only_a_clone
def test_squashing_and_amending_never_rewrite_what_was_pushed(started, agent):
    chat, source = started
    agent(chat, f"echo 1 > a; {COMMIT} One; echo 2 > b; {COMMIT} Two")
    push(chat, squash=True, message="Both")
    agent(chat, "echo 3 > b; git commit -qa --amend -m Better")

    push(chat)

    assert log(source) == ["owner: Both a b", "owner: Better b"]


@only_a_folder
def test_what_was_taken_back_is_in_no_commit(started, agent):
    chat, source = started
    agent(chat, f"echo hush-1 >> cart.py; {COMMIT} Undone")
    chat.call("POST", "/undo")
    agent(chat, f"echo hush-2 > key; echo 1 > a; {COMMIT} Kept; git rm -q key; git commit -qm Drop")
    agent(chat, f"echo hush-3 >> a; {COMMIT} Wrong; git revert --no-edit HEAD; echo ok >> cart.py")
    agent(chat, "echo hush-4 > by-hand; git add by-hand; git commit -qm Edited")
    chat.call("PUT", "/files/by-hand", b"fine\n")
    agent(chat, "echo hush-5 >> gone.txt; git commit -qm Reverted gone.txt")
    chat.call("POST", "/revert", {"path": "gone.txt"})
    agent(chat, "echo ok >> gone.txt")

    push(chat)

    assert "hush" not in everything_pushed(source)
    assert log(source) == [
        "owner: Kept a",
        "owner: Edited by-hand",
        "owner: Update cart.py, gone.txt cart.py gone.txt",
    ]


def test_someone_elses_commit_on_the_branch_comes_in_by_an_update(started, agent):
    chat, source = started
    agent(chat, "echo 1 > a")
    push(chat)
    sh(source, ON_FIX.format("echo x > theirs; echo more >> a"))
    agent(chat, "echo 2 > b")
    assert has_moved_on(chat)
    assert refusal(push(chat)).startswith("409 Someone else has added commits to fix")

    assert sync(chat).json() == {"files": ["a", "theirs"], "conflicts": []}

    assert (paths(chat), has_moved_on(chat)) == (["a", "b"], False)
    push(chat)
    assert log(source) == ["owner: Add a a", "Ada: Theirs a theirs", "owner: Add b b"]


def test_a_branch_that_was_rewritten_is_left_alone(started, agent):
    chat, source = started
    agent(chat, "echo 1 > a")
    push(chat)
    agent(chat, "echo 2 > a")
    push(chat)
    sh(source, "git branch --force fix fix~")

    assert "has been rewritten" in refusal(push(chat))
    assert sync(chat).status_code == 200
    assert (push(chat, "other").status_code, log(source)) == (201, ["owner: Add a a"])


@only_a_clone
def test_a_push_whose_answer_was_lost_is_still_ours(started, agent):
    chat, source = started
    agent(chat, "echo 1 > a")
    push(chat)
    Push.objects.update(arrived=False)
    Record.objects.all().delete()
    agent(chat, "echo 2 > b")

    push(chat)

    assert log(source) == ["owner: Add a a", "owner: Add b b"]
    assert Record.objects.filter(action="pushed").count() == 2


@only_a_clone
@pytest.mark.parametrize("fault", [SystemExit, NoAnswer])
def test_a_push_that_is_cut_off_is_audited_as_not_confirmed(started, monkeypatch, fault):
    chat, _ = started
    chat.call("PUT", "/files/a", b"1")
    monkeypatch.setattr(Remote, "send", Mock(side_effect=fault))

    with pytest.raises(fault):
        pushing.push(chat.person.user, chat.context, branch="fix")
    recovery.sweep()

    assert Record.objects.get(action="pushed").subject.startswith("Not confirmed: ")


@only_a_clone
@pytest.mark.parametrize("pull", ["--rebase", "--no-rebase"])
def test_what_the_agent_pulled_is_never_shown_undone_or_pushed_as_ours(started, agent, pull):
    chat, source = started
    agent(chat, f"sed -i 1s/.*/ours/ numbers.txt; {COMMIT} Ours")
    sh(source, f"sed -i 20s/.*/theirs/ numbers.txt; echo x > news; {COMMIT} Theirs")
    sh(source, f"git bundle create -q {chat.context.workspace.home}/origin main")
    agent(chat, f"git pull -q {pull} ~/origin main; echo 1 > later")

    assert (paths(chat), has_moved_on(chat)) == (["later", "numbers.txt"], False)
    assert chat.call("POST", "/undo").json()["files"] == ["later"]
    push(chat)

    assert log(source) == ["owner: Ours numbers.txt"]
    assert sh(source, "git diff --numstat main fix") == "1\t1\tnumbers.txt\n"


@only_a_clone
def test_a_commit_is_not_hidden_by_calling_it_the_sources(started, agent):
    chat, _ = started
    claim = "git update-ref refs/remotes/origin/main HEAD; git rev-parse HEAD > .git/FETCH_HEAD"

    agent(chat, f"echo 1 > a; {COMMIT} Ours; {claim}")

    assert paths(chat) == ["a"]


@pytest.fixture
def with_other_branch(owner, shop):
    sh(shop, f"git switch -qc other; echo x > theirs; {COMMIT} Theirs; git switch -q main")
    sh(shop, f"echo y > newer; {COMMIT} Newer")
    return owner.chat(source=str(shop))


def test_a_merged_branch_keeps_its_authors_and_is_applied_too(with_other_branch, shop, agent):
    agent(chat := with_other_branch, "git merge -q other; echo 1 > a")
    assert paths(chat) == ["a"]

    push(chat)
    apply(chat)

    assert log(shop) == ["Ada: Theirs theirs", "owner: Merge main into fix", "owner: Add a a"]
    assert sh(shop, "git status --short") == "?? a\n?? theirs\n"


@pytest.mark.parametrize(
    ("command", "parent"),
    [("git switch -q other", "other"), ("git reset -q --hard ORIG_HEAD", "main")],
)
def test_the_base_follows_a_switch_and_a_merge_that_is_taken_back(
    with_other_branch, shop, agent, command, parent
):
    agent(chat := with_other_branch, "git merge -q other")
    assert paths(chat) == []
    agent(chat, f"{command}; echo 1 > a")

    assert paths(chat) == ["a"]
    push(chat)
    assert log(shop, f"{parent}..fix") == ["owner: Add a a"]


def test_an_unfinished_merge_is_not_pushed(with_other_branch, agent):
    agent(chat := with_other_branch, "git merge -q --no-commit other")

    assert refusal(push(chat)).startswith("409 A git merge is unfinished")
