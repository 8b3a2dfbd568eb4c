"""No process outlives its call."""

import asyncio
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from apps.workspaces.sandbox import Command, Limits
from tests.support import needs
from tests.support.sandboxes import Bench, every_kind, is_locked, wait_until

pytestmark = [pytest.mark.slow, every_kind]

# The lock is free again only when the shell and both children have ended.
CHILDREN = """
exec 9>lock; flock 9; trap '' TERM HUP
sleep 600 &
setsid sh -c 'touch detached; sleep 600' &
until [ -e detached ]; do sleep 0.01; done
echo started
"""
SERVER = """
import pathlib, sys
from tests.support.sandboxes import Bench
Bench(pathlib.Path(sys.argv[1]), sys.argv[2]).shell(sys.argv[3])
"""


@pytest.fixture
def bench(tmp_path, kind):
    needs.program("setsid", "install util-linux")
    return Bench(tmp_path, kind)


def test_background_children_end_with_the_command(bench):
    assert bench.shell(CHILDREN).text == "started\n"
    assert not is_locked(bench.root / "lock")


def test_even_one_that_is_slow_to_die_and_has_closed_its_output(bench):
    hold = "import pathlib, time; m = b'x' * 2**28; pathlib.Path('held').touch(); time.sleep(600)"
    script = f'flock lock python3 -c "{hold}" &>/dev/null & until [ -e held ]; do sleep 0.01; done'

    assert not bench.shell(script).is_error
    assert not is_locked(bench.root / "lock")


def test_a_time_out_ends_the_command_and_its_children(bench):
    result = bench.shell(CHILDREN + "sleep 600", limits=Limits(seconds=1))

    assert result.is_error
    assert result.text.endswith("[Timed out after 1 s and was killed]")
    assert not is_locked(bench.root / "lock")


def test_cancelling_ends_the_command_and_its_children_even_under_a_flood(bench):
    async def stop_once_started():
        started = asyncio.Event()
        command = Command(["sh", "-c", CHILDREN + "yes"], bench.workspace)
        task = asyncio.create_task(bench.sandbox.run(command, lambda chunk: started.set()))
        await started.wait()
        assert is_locked(bench.root / "lock")
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task
        return task

    assert asyncio.run(stop_once_started()).cancelled()
    assert not is_locked(bench.root / "lock")


def test_the_command_dies_with_the_server(bench, tmp_path, kind, monkeypatch):
    (tmp_path / "temp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temp"))
    argv = [sys.executable, "-c", SERVER, tmp_path, kind, CHILDREN + "sleep 600"]
    with subprocess.Popen(argv, cwd=Path(__file__).parents[2]) as server:
        try:
            wait_until((bench.root / "detached").exists)
            assert is_locked(bench.root / "lock")
        finally:
            server.kill()

    wait_until(lambda: not is_locked(bench.root / "lock"))


def test_a_command_with_too_many_processes_is_killed(tmp_path, kind):
    result = Bench(tmp_path, kind).shell(
        "for n in {1..60}; do sleep 100 & done; wait", limits=Limits(processes=30)
    )

    assert "more than 30 processes" in result.text and result.is_error


def test_so_is_one_with_too_much_shared_memory(tmp_path, kind):
    code = "import mmap, time; m = mmap.mmap(-1, 2**26); m.write(bytes(2**26)); time.sleep(100)"

    result = Bench(tmp_path, kind).shell(f"python3 -c '{code}'", limits=Limits(shared_bytes=2**25))

    assert "more than 32 MB of shared memory" in result.text
