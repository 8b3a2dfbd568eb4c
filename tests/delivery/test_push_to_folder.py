import pytest

from tests.support.gitserver import git

from .steps import apply, log, push, refusal, save_token, sh, sync

pytestmark = pytest.mark.slow
HOOKS = ("reference-transaction", "pre-receive", "update", "post-update", "post-index-change")


def test_only_the_branch_is_written_and_no_hook_runs(owner, shop, agent, tmp_path):
    sh(shop, "seq 20 > n; git add n; git commit -qm Count")
    sh(
        shop,
        "sed -i 1s/.*/mine/ n; echo mine > staged; git add staged; echo mine > new; rm gone.txt",
    )
    chat = owner.chat(source=str(shop))
    agent(chat, "sed -i 20s/.*/ours/ n; git add -A; git commit -qm Everything")
    (shop / ".git/hooks").mkdir()
    for name in HOOKS:
        (hook := shop / ".git/hooks" / name).write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
        hook.chmod(0o755)
    git(shop, "config", "hook.mine.event", "reference-transaction")
    git(shop, "config", "hook.mine.command", f"touch {tmp_path}/ran #")
    state = "cat .git/HEAD n; sha1sum .git/index; ls; git rev-parse main"
    before = sh(shop, state)

    assert push(chat).status_code == 201

    assert (sh(shop, state), (tmp_path / "ran").exists()) == (before, False)
    assert log(shop) == ["owner: Everything n"]
    assert sh(shop, "git diff --numstat main fix; git fsck --no-dangling") == "1\t1\tn\n"


def test_changes_that_build_on_uncommitted_work_wait_for_its_commit(owner, shop, agent):
    (shop / "draft").write_text("mine\n")
    agent(chat := owner.chat(source=str(shop)), "echo ours >> draft")
    assert "the changes to draft are mixed with work that is not committed" in refusal(push(chat))

    sh(shop, "git add draft; git commit -qm Draft")
    sync(chat)
    push(chat)

    assert sh(shop, "git diff --numstat main fix") == "1\t0\tdraft\n"


def test_work_that_was_applied_is_still_pushed(owner, shop, agent):
    agent(chat := owner.chat(source=str(shop)), "echo 1 > a; echo new > cart.py")
    apply(chat)
    agent(chat, "echo 2 >> a")

    push(chat)

    assert sh(shop, "git show fix:a fix:cart.py") == "1\n2\nnew\n"


def test_refusals_write_nothing(owner, shop, agent, settings):
    sh(shop, "echo '*.key filter=git-crypt' > .gitattributes; git add .; git commit -qm Crypt")
    agent(chat := owner.chat(source=str(shop)), "echo 1 > a")
    push(chat)
    sh(shop, "git worktree add -q ../elsewhere fix")
    agent(chat, "echo 2 > a")
    refs = sh(shop, "git show-ref")

    assert "is checked out" in refusal(push(chat))
    assert "already a branch named main" in refusal(push(chat, "main"))
    assert "already a branch named fix" in refusal(push(chat, "fix/more"))
    assert "no remote on an allowed" in refusal(push(chat, "new", remote=True))
    assert "top of a repository" in refusal(push(owner.chat(source=str(shop / "lib"))))
    agent(chat, "echo secret > a.key")
    assert "through the filter git-crypt" in refusal(push(chat, "new"))
    settings.AGENTCHAT_WRITABLE_ROOTS = []
    assert "not writable" in refusal(push(chat, "new"))
    assert sh(shop, "git show-ref") == refs


def test_the_branch_goes_to_the_folders_remote_too(owner, shop, forge, agent):
    remote, folder = forge.repositories / "shop", shop.with_name("cloned")
    git(shop, "clone", remote, folder)
    git(folder, "remote", "set-url", "origin", f"https://me:old@{forge.host}/shop")
    agent(chat := owner.chat(source=str(folder)), "echo 1 > a")
    assert "needs a git token" in refusal(push(chat, remote=True))
    assert git(folder, "branch") == "* main\n"
    save_token(owner, forge.host)

    assert push(chat, remote=True).json()["url"] == forge.url("shop")
    sh(
        remote,
        "git switch -q fix; touch theirs; git add .; git commit -qm Theirs; git switch -q main",
    )
    agent(chat, "echo 2 > a")
    assert push(chat).status_code == 409
    sync(chat)
    push(chat)

    assert (
        log(folder) == log(remote) == ["owner: Add a a", "Ada: Theirs theirs", "owner: Update a a"]
    )
