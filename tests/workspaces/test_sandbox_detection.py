"""Choosing a sandbox, and saying why."""

import asyncio
import os
import sys

import pytest

from apps.workspaces.sandbox import Command, Unconfined, detect
from apps.workspaces.sandbox.base import Unavailable
from apps.workspaces.sandbox.detection import probe
from apps.workspaces.sandbox.landlock import describe
from apps.workspaces.sandbox.seatbelt import profile
from apps.workspaces.workspace import Workspace
from tests.support.sandboxes import Bench, write


def test_prefers_bubblewrap_and_can_be_called_from_an_event_loop(tmp_path):
    Bench(tmp_path, "bubblewrap")

    async def start():
        return detect([tmp_path])

    found = asyncio.run(start())

    assert (found.sandbox.label, found.sandbox.confined, found.reasons) == ("bubblewrap", True, [])


def test_falls_back_on_landlock_and_says_why(tmp_path, monkeypatch):
    Bench(tmp_path, "landlock")
    write(tmp_path / "bin/bwrap", "#!/bin/sh\necho No user namespaces; exit 1", 0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.defpath}")

    found = detect([])

    assert found.sandbox.label == "Landlock (weaker)"
    (reason,) = found.reasons
    assert reason.startswith("bubblewrap: a test command failed (No user namespaces)")


def test_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))

    found = detect([], only="bubblewrap")

    assert found.sandbox is None
    assert "apt install bubblewrap" in found.reasons[0]


def test_the_probe_refuses_a_sandbox_that_blocks_nothing():
    with pytest.raises(Unavailable, match="could read a file outside"):
        probe(Unconfined())


@pytest.mark.parametrize(
    ("only", "reason"),
    [
        ("none", "AGENTCHAT_SANDBOX is set to none"),
        ("docker", "use bubblewrap, landlock, sandbox-exec or none"),
        ("landlock", "needs Linux") if sys.platform == "darwin" else ("sandbox-exec", "macOS only"),
    ],
)
def test_a_choice_that_gives_no_sandbox_has_a_reason(only, reason):
    found = detect([], only)

    assert found.sandbox is None
    assert reason in found.reasons[0]


def test_landlock_owns_up_to_what_an_older_kernel_leaves_open():
    assert "use TCP" in describe(3)
    assert "TCP is blocked" not in describe(3)
    assert "Unix sockets" in describe(8)
    assert "Unix sockets" not in describe(9)


def test_the_macos_profile_opens_the_workspace_after_closing_private_folders(tmp_path):
    workspace = Workspace(tmp_path / 'a "b"')
    quoted = f'(subpath "{tmp_path}/a \\"b\\"/files")'

    rules = profile(Command([], workspace, read_only=True), tmp_path / "temp", [tmp_path])

    assert rules.index(f'(deny file-read-data (subpath "{tmp_path}")') < rules.index(quoted)
    assert rules.endswith(f'(allow file-write* (subpath "{tmp_path}/temp"))')
    assert "network" not in rules
