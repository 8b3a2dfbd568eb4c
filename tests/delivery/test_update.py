"""Update from source."""

import pytest

from apps.audit.models import Record
from apps.changes import undoing
from apps.changes.models import Update
from apps.delivery import updating
from tests.replays import commands
from tests.support import Reply
from tests.support.plans import shell
from tests.support.team import get_approved, require_review

from .steps import apply, has_moved_on, log, paths, push, refusal, sh, sync

pytestmark = pytest.mark.slow
only_a_folder = pytest.mark.parametrize("started", ["folder"], indirect=True)
COMMIT = "git add -A; git commit -qm"
OURS, THEIRS = "sed -i 1s/.*/ours/ numbers.txt", "sed -i 20s/.*/theirs/ numbers.txt"
CLASH = "sed -i 1s/.*/theirs/ numbers.txt"


def test_it_merges_into_the_files_and_the_workspaces_git(started, agent, model):
    chat, source = started
    agent(chat, f"{OURS}; {COMMIT} Ours; echo 1 > loose")
    assert not has_moved_on(chat)
    sh(source, f"{THEIRS}; echo x > news; rm gone.txt; {COMMIT} Theirs")
    assert has_moved_on(chat)
    calls = len(model.requests)

    assert sync(chat).json() == {"files": ["gone.txt", "news", "numbers.txt"], "conflicts": []}

    assert (len(model.requests), has_moved_on(chat)) == (calls, False)
    assert sync(chat).json()["files"] == []
    assert paths(chat) == ["loose", "numbers.txt"]
    assert Record.objects.get(action="updated").details == "gone.txt\nnews\nnumbers.txt"
    seen = agent(chat, "git fsck --no-dangling; git status -s; git log -1 --format=%s HEAD^2")
    assert "?? loose\nTheirs" in seen and "numbers" not in seen
    assert "Update 1: gone.txt, news, numbers.txt" in model.requests[-1].text
    push(chat)
    assert log(source) == ["owner: Ours numbers.txt", "owner: Add loose loose"]


def test_undo_takes_back_only_our_part_afterwards(started, agent):
    chat, source = started
    agent(chat, OURS)
    sh(source, f"{THEIRS}; {COMMIT} Theirs")
    sync(chat)

    assert chat.call("POST", "/undo").status_code == 200

    assert (chat.file("numbers.txt"), paths(chat)) == ((source / "numbers.txt").read_text(), [])


def test_a_conflict_blocks_delivery_until_it_is_resolved(started, agent, model):
    chat, source = started
    agent(chat, f"{OURS}; {COMMIT} Ours")
    push(chat)
    sh(source, f"{CLASH}; {COMMIT} Theirs")

    assert sync(chat).json()["conflicts"] == sync(chat).json()["conflicts"] == ["numbers.txt"]

    marked = "<<<<<<< conversation\nours\n=======\ntheirs\n>>>>>>> source\n2\n"
    assert chat.file("numbers.txt").startswith(marked)
    assert refusal(push(chat)).startswith("409 The update from the source left conflicts in num")
    assert chat.context.is_clone or "left conflicts" in refusal(apply(chat))
    assert "The update left 1 conflict" in chat.person.browser.get(f"{chat.url}changes/").text
    model.say(Reply("I will."))
    chat.person.press(f"{chat.url}source/conflicts/")
    chat.wait()
    assert 'conflicts in \\"numbers.txt\\"' in model.requests[-1].text
    agent(chat, "sed -i '1,5c both' numbers.txt")
    push(chat)
    assert log(source) == ["owner: Ours numbers.txt", "owner: Merge main into fix"]
    assert sh(source, "git merge -q --ff-only fix; head -2 numbers.txt") == "both\n2\n"
    sync(chat)
    assert paths(chat) == []


@only_a_folder
def test_undoing_our_side_of_a_conflict_leaves_theirs(started, agent):
    chat, source = started
    agent(chat, OURS)
    sh(source, CLASH)
    sync(chat)

    chat.call("POST", "/undo")
    assert (paths(chat), chat.call("GET", "/source").json()["conflicts"]) == ([], [])
    chat.call("POST", "/redo")
    assert chat.call("GET", "/source").json()["conflicts"] == ["numbers.txt"]


def test_conflicts_that_cannot_be_marked_keep_a_side_beside_the_file(started, agent):
    chat, source = started
    agent(chat, "printf '\\0ours' > logo.bin; rm cart.py; echo ours > gone.txt; echo ours > new")
    theirs = "printf '\\0theirs' > logo.bin; echo theirs > cart.py; rm gone.txt; mkdir new"
    sh(source, f"{theirs}; touch new/file; {COMMIT} Theirs")

    assert sync(chat).json()["conflicts"] == ["cart.py", "gone.txt", "logo.bin", "new"]

    kept = [
        "logo.bin",
        "logo.bin~source",
        "cart.py~source",
        "gone.txt~conversation",
        "new~conversation",
    ]
    assert [*map(chat.file, kept)] == ["\0ours", "\0theirs", "theirs\n", "ours\n", "ours\n"]
    agent(chat, "rm *~*")
    assert push(chat).status_code == 201


def test_our_edit_follows_their_rename_and_line_ends_stay_as_checked_out(started, agent):
    chat, source = started
    agent(chat, OURS)
    rules = "echo '*.bat text eol=crlf' > .gitattributes; printf 'a\\r\\n' > run.bat"
    sh(source, f"git mv numbers.txt moved.txt; {rules}; {COMMIT} Theirs")

    assert sync(chat).json()["conflicts"] == []

    assert (paths(chat), (chat.workspace / "run.bat").read_bytes()) == (["moved.txt"], b"a\r\n")
    push(chat)
    assert sh(source, "git diff --numstat main fix") == "1\t1\tmoved.txt\n"
    assert (chat.call("POST", "/undo").json()["files"], paths(chat)) == (["moved.txt"], [])


@only_a_folder
def test_a_rewind_past_an_update_keeps_the_sources_work(started, agent):
    chat, source = started
    agent(chat, "sed -i 10s/.*/early/ numbers.txt")
    agent(chat, OURS)
    sh(source, CLASH)
    sync(chat)

    chat.call("POST", "/rewind", {"message_id": chat.messages("user")[1]["id"]})

    assert chat.file("numbers.txt") == (source / "numbers.txt").read_text().replace("10", "early")


def test_what_the_source_has_dropped_is_never_pushed_again(started, agent, owner):
    first, source = started
    sh(source, f"echo hush > key; {COMMIT} Oops")
    agent(chat := owner.chat(source=first.context.source), f"echo 1 > a; {COMMIT} Ours")
    sh(source, f"git reset -q --hard HEAD~; touch news; {COMMIT} News")
    assert "no longer has the commit" in refusal(push(chat))

    assert sync(chat).json()["files"] == ["key", "news"]
    push(chat)

    assert (chat.file("key"), log(source)) == (None, ["owner: Add a a"])


def test_a_plain_folder_is_updated_without_its_new_credentials(owner, shop, agent):
    (folder := shop.with_name("plain")).mkdir()
    sh(folder, "seq 20 > numbers.txt")
    agent(chat := owner.chat(source=str(folder)), OURS)
    sh(folder, f"{THEIRS}; echo KEY=1 > .env; ln -s /etc/passwd link")
    assert "Update from the source" in refusal(apply(chat)) and has_moved_on(chat)

    assert sync(chat).json()["files"] == ["link", "numbers.txt"]

    assert (chat.workspace / "link").is_symlink() and apply(chat).status_code == 200
    assert sh(folder, "sed -n '1p;20p' numbers.txt") == "ours\ntheirs\n"
    assert not has_moved_on(chat)


@only_a_folder
def test_an_update_that_fails_changes_nothing(started, monkeypatch):
    chat, source = started
    sh(source, f"{THEIRS}; touch news; {COMMIT} Theirs")
    with monkeypatch.context() as patched, pytest.raises(ZeroDivisionError):
        patched.setattr(updating.trail, "record", lambda *_: 1 / 0)
        sync(chat)
    undoing.recover()

    assert (chat.file("news"), paths(chat), Update.objects.count()) == (None, [], 0)
    assert sync(chat).json()["files"] == ["news", "numbers.txt"]


def test_reviewed_work_goes_out_after_a_clean_update_but_not_in_part(
    propose, owner, stranger, shop
):
    sh(shop, f"seq 20 > numbers.txt; {COMMIT} Count")
    require_review(owner)
    get_approved(plan := propose(shell("a", f"{OURS}; touch b"), source=str(shop)), stranger)
    plan.press("execute")
    sh(shop, f"{THEIRS}; {COMMIT} Theirs")
    sync(chat := plan.chat)
    assert push(chat).status_code == 201

    assert owner.press(f"{chat.url}files/delete/?path=b").status_code < 400

    assert "A part of one has been reverted: b." in refusal(push(chat))


@only_a_folder
def test_a_conversation_that_was_updated_replays(started, agent):
    chat, source = started
    agent(chat, OURS)
    sh(source, THEIRS)
    sync(chat)
    agent(chat, "true")

    assert commands.run("replay", chat.id, "--check") == commands.MATCHES


def test_refusals_name_their_cause(owner, stranger, shop, settings):
    assert "no source" in refusal(sync(owner.chat()))
    chat = owner.chat(source=str(shop))
    assert stranger.call("POST", f"{chat.path}/sync").status_code == 404
    settings.AGENTCHAT_SOURCE_ROOTS = settings.AGENTCHAT_WRITABLE_ROOTS = [shop / "lib"]
    assert "outside the source folders" in refusal(sync(chat))
