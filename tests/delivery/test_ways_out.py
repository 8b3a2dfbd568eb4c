"""Which ways of delivery a conversation's page offers."""

import re

import pytest
from django.utils.html import strip_tags

from apps.workspaces import git as server_git
from tests.support.gitserver import git


def offered(chat):
    """The buttons before Zip, with a star on the primary one."""
    group = chat.page().partition("Take the changes out")[2].partition("Download a zip")[0]
    buttons = re.findall(r'<a class="button( primary)?".*?>(.*?)</a>', group)
    return " ".join("*" * bool(primary) + strip_tags(label) for primary, label in buttons)


@pytest.mark.parametrize(
    ("writable", "remote", "expected"),
    [
        (False, "", "*Patch"),
        (False, "https://elsewhere.test/team/shop", "*Patch"),
        (False, "git@forge.test:team/shop.git", "*Pull request… Push… Patch"),
        (True, "", "*Apply… Push… Patch"),
        (True, "https://Forge.test/team/shop", "*Apply… Pull request… Push… Patch"),
    ],
)
def test_a_folder_is_offered_only_what_can_work(
    owner, shop, settings, monkeypatch, writable, remote, expected
):
    settings.AGENTCHAT_GIT_HOSTS = ["forge.test"]
    settings.AGENTCHAT_WRITABLE_ROOTS = [shop] * writable
    chat = owner.chat(source=str(shop))
    if remote:
        git(shop, "remote", "add", "origin", remote)
    monkeypatch.delattr(server_git, "run")

    assert offered(chat) == expected


def test_a_linked_worktree_may_have_a_remote(owner, shop):
    git(shop, "worktree", "add", str(linked := shop.with_name("linked")))

    assert "Pull request…" in offered(owner.chat(source=str(linked)))
