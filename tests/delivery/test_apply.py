from pathlib import Path

from django.contrib.auth.models import Group

from apps.installation.models import SourceRoot
from tests.support.gitserver import git, put

from .steps import apply, refusal, tree


def test_changes_come_back_with_a_backup_that_outlives_the_conversation(owner, shop):
    chat = owner.chat({"cart.py": b"new\n", "a/b.txt": b"b", "x.log": b"x"}, source=str(shop))
    (chat.workspace / "gone.txt").unlink()
    put(chat.workspace, {".git/description": "the agent's"})
    put(shop, {"lib/tax.py": "mine\n"})

    applied = apply(chat).json()

    status = git(shop, "status", "--short", "--ignored").splitlines()
    assert status == [" M cart.py", " D gone.txt", " M lib/tax.py", "?? a/"]
    assert [(shop / name).read_text() for name in ("cart.py", "lib/tax.py")] == ["new\n", "mine\n"]
    assert not (shop / ".git/description").exists()
    assert "no changes" in refusal(apply(chat))
    assert applied["backup"] in owner.browser.get(f"{chat.url}apply/").text
    chat.call("DELETE")
    kept = {file.name: file.read_text() for file in Path(applied["backup"]).iterdir()}
    assert (applied["files"], kept) == (3, {"cart.py": "old\n", "gone.txt": "bye\n"})


def test_only_the_diff_that_was_shown_is_applied(owner, shop):
    chat = owner.chat({"cart.py": b"new\n"}, source=str(shop))
    shown = tree(chat)
    assert chat.call("GET", "/diff")["ETag"] == f'"{shown}"'
    put(chat.workspace, {"unseen.txt": "x"})

    assert refusal(chat.call("POST", "/apply", {"tree": shown})).startswith("409")
    assert owner.press(f"{chat.url}apply/").status_code == 409
    assert git(shop, "status", "--short") == ""


def test_conflicts_and_links_refuse_it_whole(owner, shop, tmp_path):
    files = {"cart.py": b"new\n", "out/a.txt": b"a", "fine.txt": b"fine"}
    chat = owner.chat(files, source=str(shop))
    put(shop, {"cart.py": "mine\n"})
    (shop / "out").symlink_to(elsewhere := put(tmp_path / "elsewhere", {"b.txt": "b"}))

    error = refusal(apply(chat))

    assert error.startswith("409") and "cart.py, out/a.txt. Update from the source" in error
    assert git(shop, "status", "--short") == " M cart.py\n?? out\n"
    assert not (elsewhere / "a.txt").exists()
    shop.symlink_to(shop.rename(shop.with_name("moved")))
    assert "through a link" in refusal(apply(chat))


def test_rights_are_those_at_the_time_of_apply(owner, administrator, shop, settings):
    settings.AGENTCHAT_SOURCE_ROOTS = settings.AGENTCHAT_WRITABLE_ROOTS = []
    owner.user.groups.add(team := Group.objects.create(name="team"))
    root = SourceRoot.objects.create(path=shop.parent, group=team)
    chat = owner.chat({"cart.py": b"new\n"}, source=str(shop))
    assert "not writable for you" in refusal(apply(chat))
    assert "Apply…" not in owner.browser.get(f"{chat.url}delete/").text

    administrator.press(f"/setup/roots/{root.pk}/writable/", writable="yes")
    owner.user.groups.clear()
    assert "group that you are not in" in refusal(apply(chat))

    owner.user.groups.add(team)
    assert "Apply…" in owner.browser.get(f"{chat.url}delete/").text
    assert apply(chat).status_code == 200


def test_private_and_read_only_folders_inside_the_source_are_not_written(owner, shop, settings):
    settings.AGENTCHAT_DATA_DIR = put(shop / "data", {"secret_key": "hush"})
    SourceRoot.objects.create(path=shop / "lib")
    files = {"data/.env": b"A=1", "lib/tax.py": b"0\n", "cart.py": b"new\n"}

    error = refusal(apply(owner.chat(files, source=str(shop))))

    assert "may not write data/.env, lib/tax.py." in error
    assert git(shop, "status", "--short") == "?? data/\n"
