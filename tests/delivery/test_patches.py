"""The patch applies in the source, whatever rules and attributes git has there."""

import pytest

from tests.support.downloads import body
from tests.support.gitserver import commit, git, put


def git_apply(chat, folder, tmp_path):
    git(folder, "apply", put(tmp_path, {"p": body(chat.call("GET", "/diff"))}) / "p")


def test_the_patch_applies_under_a_repositorys_local_attributes(owner, shop, tmp_path):
    commit(put(shop, {".git/info/attributes": "*.c ident"}), {"a.c": "$Id: 1f $\n"})

    git_apply(owner.chat({"a.c": b"$Id: 1f $\nb\n"}, source=str(shop)), shop, tmp_path)

    assert (shop / "a.c").read_text().endswith(" $\nb\n")


def test_and_under_the_attributes_file_that_gits_settings_name(owner, shop, tmp_path):
    (rules := tmp_path / "attributes").write_text("*.c ident\n")
    git(shop, "config", "core.attributesFile", str(rules))
    commit(shop, {"a.c": "$Id: 1f $\n"})

    git_apply(owner.chat({"a.c": b"$Id: 1f $\nb\n"}, source=str(shop)), shop, tmp_path)

    assert (shop / "a.c").read_text().endswith(" $\nb\n")


@pytest.mark.parametrize("applied_in", [".", "lib"])
def test_a_subfolder_keeps_the_rules_above_and_its_patch_applies(owner, shop, tmp_path, applied_in):
    commit(shop, {".gitignore": "*.log\n/lib/out/\n/top.py\n"})
    files = {"tax.py": b"20\n", "top.py": b"", "x.log": b"", "out/a": b""}
    chat = owner.chat(files, source=str(shop / "lib"))

    git_apply(chat, shop / applied_in, tmp_path)

    assert git(shop, "status", "--short", "--ignored") == " M lib/tax.py\n?? lib/top.py\n"


def test_the_patch_applies_to_files_that_git_converts(owner, shop, tmp_path):
    rules = "*.rc text working-tree-encoding=UTF-16LE eol=crlf\n*.c ident\n"
    old, new = "a\r\n".encode("utf-16-le"), "a\r\nb\r\n".encode("utf-16-le")
    commit(shop, {".gitattributes": rules, "lib/a.rc": old, "lib/a.c": "$Id: 1f $\n"})
    chat = owner.chat({"a.rc": new, "a.c": b"$Id: 1f $\nb\n"}, source=str(shop / "lib"))

    git_apply(chat, shop, tmp_path)

    assert (shop / "lib/a.rc").read_bytes() == new
    assert (shop / "lib/a.c").read_text().endswith(" $\nb\n")
