import os

import pytest

from apps.contexts.models import Context
from tests.support.gitserver import commit, git, put

from .steps import TOKEN, push, refusal, save_token, tree


@pytest.fixture
def remote(forge):
    return forge.repositories / "shop"


def test_branch_is_the_cloned_commit_plus_the_changes(clone, owner, remote):
    owner.user.first_name, owner.user.email = "Zoë", "zoe@example.com"
    owner.user.save()
    cloned = git(remote, "rev-parse", "main").strip()
    chat = clone({"cart.py": b"new\n", "art/-logo *.png": os.urandom(1_200_000)})
    (chat.workspace / "gone.txt").unlink()
    (chat.workspace / "cart.py").chmod(0o755)
    (chat.workspace / "latest").symlink_to("cart.py")
    put(chat.workspace, {".git/config": "not even a config"})
    commit(remote, {"later.txt": "someone else's"})

    pushed = push(chat, " 'fix the/cart' ", message="# Fix “it”  \r\n\r\n$(Why).\n").json()

    assert pushed["branch"] == "fix-the/cart"
    assert git(remote, "log", "-1", "--format=%H %P %an <%ae>%n%B", "fix-the/cart") == (
        f"{pushed['commit']} {cloned} Zoë <zoe@example.com>\n# Fix “it”\n\n$(Why).\n\n"
    )
    files = git(remote, "ls-tree", "-r", "--format=%(objectmode) %(path)", pushed["commit"])
    assert files.splitlines() == ["100644 art/-logo *.png", "100755 cart.py", "120000 latest"]
    assert list(chat.context.workspace.base.glob("mirror/scratch-*")) == []


@pytest.mark.slow
def test_line_ends_are_converted_back_and_submodules_kept(clone, remote):
    library = git(remote, "rev-parse", "main").strip()
    git(remote, "update-index", "--add", "--cacheinfo", f"160000,{library},vendor")
    commit(remote, {".gitattributes": "*.bat text eol=crlf", "run.bat": "one\n"})
    chat = clone({"run.bat": b"one\r\ntwo\r\n", "vendor/lib.py": b"theirs"})

    assert push(chat).json()["left_out"] == ["vendor"]

    assert git(remote, "diff", "--numstat", "main", "fix") == "1\t0\trun.bat\n"


@pytest.mark.slow
def test_branch_that_this_conversation_did_not_make_is_never_moved(clone, remote):
    git(remote, "branch", "behind")
    chat = clone({"cart.py": b"new\n"})
    push(clone({"cart.py": b"another conversation's"}))
    before = git(remote, "show-ref")

    for name in ("behind", "fix", "main"):
        assert refusal(push(chat, name)).startswith(f"409 There is already a branch named {name}")
    assert "The host refused" in refusal(push(chat, "behind/more"))
    assert git(remote, "show-ref") == before


@pytest.mark.slow
def test_empty_repository_gets_its_first_commit(clone, owner, forge):
    git(forge.repositories, "init", "--bare", "new")
    forge.require_token("new", TOKEN)

    assert push(owner.chat({"a.txt": b"a"}, source=forge.url("new")), "main").status_code == 201
    assert git(forge.repositories / "new", "show", "main:a.txt") == "a"


@pytest.mark.slow
def test_refusals_name_their_cause_and_push_nothing(clone, owner, forge, remote, settings):
    chat = clone()
    shown = tree(chat)
    assert "no changes" in refusal(push(chat))
    chat.call("PUT", "/files/cart.py", b"new\n")
    assert refusal(push(chat, tree=shown)).startswith("409 The workspace has changed")
    for name in ("--delete", "a:main", "a..b", "HEAD", "a\x1b", "refs/tags/v1"):
        assert "Git does not take" in refusal(push(chat, name))
    assert "no name" in refusal(push(chat, " "))
    assert "200 bytes" in refusal(push(chat, "é" * 101))
    assert refusal(push(chat, message="x" * 10_001)).startswith("413")
    save_token(owner, forge.host, "expired")
    assert "Your token for" in refusal(push(chat))
    owner.call("DELETE", f"/v1/me/git-tokens/{forge.host}")
    assert "needs a git token" in refusal(push(chat))
    settings.AGENTCHAT_GIT_HOSTS = []
    assert "not allowed" in refusal(push(chat))
    Context.objects.update(origin="", cloned_commit="")
    assert "earlier release" in refusal(push(chat))
    assert "no remote" in refusal(push(owner.chat()))
    assert git(remote, "branch") == "* main\n"


@pytest.mark.slow
def test_commit_that_the_remote_has_lost_is_named(clone, remote):
    chat = clone({"cart.py": b"new\n"})
    git(remote, "commit", "--amend", "--message", "Rewritten")
    git(remote, "reflog", "expire", "--expire=all", "--all")
    git(remote, "prune")

    assert "no longer has the commit" in refusal(push(chat))
