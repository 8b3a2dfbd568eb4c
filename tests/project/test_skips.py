import os
import subprocess
import sys
from pathlib import Path

from tests.support.gitserver import put

SKIPPING = {
    "test_module.py": "import pytest\npytest.importorskip('absent_module')",
    "test_body.py": "import pytest\ndef test_it(): pytest.skip('absent')",
    "test_expected.py": "import pytest\ndef test_it(): pytest.xfail('known')",
}


def run_pytest(folder, ci, *options):
    return subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "tests.project.skips", *options, folder],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"CI": ci, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )


def test_every_kind_of_skip_fails_in_ci(tmp_path):
    done = run_pytest(put(tmp_path, SKIPPING), "true", "-p", "xdist", "--numprocesses=1")

    assert done.returncode == 1
    assert "2 failed, 1 error" in done.stdout


def test_skips_pass_on_a_users_machine(tmp_path):
    done = run_pytest(put(tmp_path, SKIPPING), "")

    assert done.returncode == 0
    assert "2 skipped, 1 xfailed" in done.stdout
