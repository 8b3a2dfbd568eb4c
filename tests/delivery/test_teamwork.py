"""What happens around the branch: it is tried out, merged, rewritten, and mixed with Apply."""

import pytest

from .steps import apply, has_moved_on, log, paths, push, refusal, sh, sync

pytestmark = pytest.mark.slow
COMMIT = "git add -A; git commit -qm"


@pytest.fixture
def pushed(owner, shop, agent):
    """A conversation that has pushed the file `a` to the branch `fix` of `shop`."""
    agent(chat := owner.chat(source=str(shop)), f"echo 1 > a; {COMMIT} One")
    push(chat)
    return chat


@pytest.mark.parametrize("merge", ["--no-ff fix -m Merge", "--squash fix; git commit -qm Squash"])
def test_work_goes_on_after_the_branch_is_merged(pushed, shop, agent, merge):
    sh(shop, f"git merge -q {merge}; git branch -D fix")
    agent(pushed, f"echo 2 > a; {COMMIT} Two")

    assert sync(pushed).json() == {"files": [], "conflicts": []}
    push(pushed)

    assert (log(shop), sh(shop, "git show fix:a")) == (["owner: Two a"], "2\n")


def test_trying_the_branch_out_in_the_folder_loses_nothing(pushed, shop, agent):
    sh(shop, f"git switch -q fix; touch theirs; {COMMIT} Theirs")
    sync(pushed)
    agent(pushed, "echo 2 > b")
    sh(shop, "git switch -q main")

    assert (sync(pushed).json()["files"], paths(pushed)) == ([], ["a", "b"])
    push(pushed)

    assert log(shop) == ["owner: One a", "Ada: Theirs theirs", "owner: Add b b"]


def test_applied_work_that_the_folder_puts_back_is_a_change_again(pushed, shop):
    apply(pushed)
    sh(shop, "git stash -qu")

    assert (sync(pushed).json()["files"], paths(pushed)) == ([], ["a"])
    assert "has all of these changes" in refusal(push(pushed))


def test_applied_work_that_the_person_has_edited_is_not_left_out_silently(pushed, shop, agent):
    apply(pushed)
    sh(shop, "echo mine > a")
    sync(pushed)
    assert "the changes to a are mixed with work" in refusal(push(pushed))

    sh(shop, f"{COMMIT} Mine; echo again > a")
    sync(pushed)

    assert (push(pushed).status_code, sh(shop, "git show fix:a")) == (201, "mine\n")


def test_a_rewritten_branch_is_no_news(pushed, shop):
    sh(shop, "git switch -q fix; git commit -q --amend -m Reworded; git switch -q main")

    assert not has_moved_on(pushed)


@pytest.mark.parametrize(
    ("aside", "back"),
    [
        ("git stash", "git stash pop"),
        (f"git switch -c x; {COMMIT} X; git switch -", "git cherry-pick x"),
    ],
)
def test_markers_from_the_agents_own_git_are_not_pushed(owner, shop, agent, aside, back):
    clash = f"echo x > cart.py; {aside}; echo y > cart.py; {COMMIT} Y; {back} || true"
    agent(chat := owner.chat(source=str(shop)), clash)
    assert "git has left conflicts in cart.py" in refusal(push(chat))

    agent(chat, "echo both > cart.py")

    assert push(chat).status_code == 201


def test_an_empty_sha256_repository_gets_a_sound_branch(owner, shop, agent):
    sh(shop.parent, "git init -q --object-format=sha256 new")
    agent(chat := owner.chat(source=str(folder := shop.with_name("new"))), "echo 1 > a")

    assert push(chat).status_code == 201

    assert sh(folder, "git fsck --no-dangling; git show fix:a") == "1\n"


def test_a_conflict_that_a_colleague_resolved_on_the_branch_stays_resolved(pushed, shop):
    sh(shop, f"echo theirs > a; {COMMIT} Theirs; git switch -q fix; git merge main || true")
    sh(shop, f"echo both > a; {COMMIT} Resolve; git switch -q main; touch news; {COMMIT} News")

    assert sync(pushed).json() == {"files": ["a", "news"], "conflicts": []}
    push(pushed)

    assert (paths(pushed), sh(shop, "git show fix:a")) == (["a"], "both\n")


def test_updating_the_branch_on_both_sides_brings_the_source_once(pushed, shop):
    sh(shop, f"echo 1 > news; {COMMIT} News")
    sync(pushed)
    sh(shop, f"echo 2 > news; {COMMIT} Newer; git switch -q fix; git merge -q main; git switch -")

    assert sync(pushed).json() == {"files": ["news"], "conflicts": []}

    assert (paths(pushed), has_moved_on(pushed)) == (["a"], False)
    assert "has all of these changes" in refusal(push(pushed))


def test_what_was_undone_is_not_pushed_under_a_new_name(owner, shop, agent):
    agent(chat := owner.chat(source=str(shop)), f"echo hush >> cart.py; {COMMIT} Undone")
    chat.call("POST", "/undo")
    agent(chat, "git mv cart.py basket.py; git commit -qm Rename")

    assert push(chat).status_code == 201

    assert "hush" not in sh(shop, "git log --patch main..fix")
