"""Things from outside the project that some tests need."""

import shutil
from pathlib import Path

import pytest

_SHARED = Path(__file__).parents[3] / "shared"


def program(name: str, install: str) -> str:
    """Return the program's path, or skip the test and say how to get it."""
    return shutil.which(name) or pytest.skip(f"{name} is missing: {install}")


def shared_data(name: str) -> Path:
    """Return a folder of third-party data, which is kept beside the checkout and not in it."""
    if not (folder := _SHARED / name).is_dir():
        pytest.skip(f"third-party data is missing: put it in ../shared/{name}")
    return folder
