import os

from django.core.files.uploadedfile import SimpleUploadedFile

from apps.contexts import quota
from tests.support.gitserver import git, put

from .steps import refusal

MOST = os.urandom(600_000)


def test_quota_bounds_uploads_and_sources_until_something_is_deleted(
    owner, stranger, shop, settings
):
    settings.AGENTCHAT_QUOTA_MB = 1
    full, other = owner.chat({"a.bin": MOST}), owner.chat()
    source = {"source": str(put(shop.with_name("large"), {"b.bin": MOST}))}

    error = refusal(other.call("PUT", "/files/b.bin", MOST))
    assert error.startswith(
        "413 Your disk quota is 1 MB. Your conversations and projects take 0.6 MB"
    )
    upload = SimpleUploadedFile("b.bin", MOST)
    assert owner.press(f"{other.url}files/upload/", files=upload).status_code == 413
    assert refusal(owner.call("POST", "/v1/contexts", source)).startswith("413")
    assert len(list(settings.AGENTCHAT_DATA_DIR.glob("workspaces/*"))) == 2
    assert "KB of 1.0\xa0MB" in owner.browser.get("/accounts/").text
    stranger.chat({"a.bin": MOST})

    full.call("DELETE")
    assert other.call("PUT", "/files/b.bin", MOST).status_code == 204


def test_size_covers_all_that_a_conversation_keeps(chat):
    workspace = chat.context.workspace
    put(workspace.base, {f"{name}/x": MOST for name in ("files", "home", "logs", "git")})

    assert 4 * len(MOST) <= quota.size(workspace) < 5 * len(MOST)


def test_upload_is_recorded_by_its_real_path_and_blob(chat):
    put(chat.workspace, {"real/a.txt": "a"})
    (chat.workspace / "link").symlink_to("real")

    chat.call("PUT", "/files/link/b.txt", b"b")

    blob = git(chat.workspace, "hash-object", "real/b.txt").strip()
    assert list(chat.context.uploads.values_list("path", "blob")) == [("real/b.txt", blob)]


def test_a_sources_first_snapshot_counts(owner, shop):
    chat = owner.chat(source=str(put(shop, {"a.bin": MOST})))
    assert quota.used(owner.user.pk) == quota.size(chat.context.workspace) > 2 * len(MOST)


def test_a_small_workspace_is_measured_as_du_would(chat, monkeypatch):
    workspace = chat.context.workspace
    (workspace.root / "a").write_bytes(bytes(range(256)) * 100)
    (workspace.home / "same").hardlink_to(workspace.root / "a")
    (workspace.root / "loop").symlink_to(workspace.base)
    walked = quota.size(workspace)

    monkeypatch.setattr(quota, "_FEW_ENTRIES", 2)

    assert walked == quota.size(workspace) > 25_000
