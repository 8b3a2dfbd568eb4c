"""Things from outside the project that some tests need."""

import shutil
import subprocess
from pathlib import Path

import pytest

_CHECKOUT = Path(__file__).parents[2]
_SHARED = _CHECKOUT.parent / "shared"


def program(name: str, install: str) -> str:
    """Return the program's path, or skip the test and say how to get it."""
    return shutil.which(name) or pytest.skip(f"{name} is missing: {install}")


def shared_data(name: str) -> Path:
    """Return a folder of third-party data, which is kept beside the checkout and not in it."""
    if not (folder := _SHARED / name).is_dir():
        pytest.skip(f"third-party data is missing: put it in ../shared/{name}")
    return folder


def archive(commit: str) -> bytes:
    """Return an earlier commit's files as a tar. A shallow clone or a download lacks them."""
    git = program("git", "apt install git")
    done = subprocess.run([git, "archive", commit], cwd=_CHECKOUT, capture_output=True)
    if done.returncode:
        pytest.skip(f"the commit {commit[:7]} is missing: clone with the whole history")
    return done.stdout
