"""The tab, the zip, a push and Apply agree on what the changes are."""

import shutil

from django.core.files.uploadedfile import SimpleUploadedFile

from tests.support.gitserver import put

from .looks import paths, tab, warning, zipped
from .steps import apply, push, refusal


def attach(chat, name):
    chat.person.press(f"{chat.url}send/", text="See", files=[SimpleUploadedFile(name, b"seen")])
    chat.settle()


def name_in_a_message(chat, *names):
    assert chat.call("POST", "/messages", {"text": "See", "attachments": names}).status_code < 300
    chat.settle()


def test_an_attachment_stays_behind_but_a_copy_of_it_leaves(owner, shop, model):
    attach(chat := owner.chat(source=str(shop)), "shot.txt")
    put(chat.workspace, {"docs/shot.txt": "seen"})

    assert paths(chat) == ["docs/shot.txt"]
    assert "never taken out: attachments/shot.txt" in tab(chat)
    assert "attachments/shot.txt" not in zipped(chat)
    assert apply(chat).status_code == 200
    assert not (shop / "attachments").exists()
    assert (paths(chat), warning(chat)) == ([], "")


def test_an_attachment_stays_out_of_the_zip_without_a_source(owner, model):
    attach(chat := owner.chat({"a.py": b"a"}), "shot.txt")

    assert zipped(chat) == ["a.py"]


def test_attaching_an_existing_file_hides_nothing(owner, shop, model):
    chat = owner.chat({"cart.py": b"new", "mine.py": b"1", "shot.txt": b"2"}, source=str(shop))
    name_in_a_message(chat, "cart.py", "shot.txt")
    name_in_a_message(chat, "mine.py")

    assert paths(chat) == ["cart.py", "mine.py"]
    assert all(f">{name}</code>" in tab(chat) for name in paths(chat))


def test_a_file_meant_for_lfs_is_not_pushed_whole(clone):
    chat = clone({".gitattributes": b"*.bin filter=lfs", "big.bin": b"\0" * 2000})
    assert "can't store big.bin in Git LFS" in refusal(push(chat))

    put(chat.workspace, {"big.bin": "version https://git-lfs.github.com/spec/v1\n"})
    assert push(chat).status_code == 201


def test_the_apply_page_names_a_backup_only_while_it_is_kept(owner, shop):
    backup = apply(chat := owner.chat({"cart.py": b"new"}, source=str(shop))).json()["backup"]
    assert backup in owner.browser.get(f"{chat.url}apply/").text

    shutil.rmtree(backup)

    page = owner.browser.get(f"{chat.url}apply/").text
    assert backup not in page
    assert "Its backup is no longer kept." in page
