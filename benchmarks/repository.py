"""A git repository of any size, to start conversations from."""

import subprocess
import time
from pathlib import Path

GIT = ["git", "-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"]


def path(number: int) -> str:
    return f"package{number // 2000}/module{number // 50}/file{number}.py"


def make(folder: Path, files: int) -> Path:
    """Each file has 150 lines, about 4 KB. All are in one commit, whose objects are packed."""
    for number in range(files):
        (file := folder / path(number)).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"# File {number}.\n" + f"value_{number} = compute({number})\n" * 149)
    for words in ("init -q", "-c core.bigFileThreshold=1 add .", "commit -qm Start"):
        subprocess.run([*GIT, *words.split()], cwd=folder, check=True)
    return folder


def change(folder: Path, paths: list[str]) -> None:
    """Commit one more line at the end of each of these files."""
    for name in paths:
        with (folder / name).open("a") as file:
            file.write("more = True\n")
    subprocess.run([*GIT, "commit", "-qam", "More"], cwd=folder, check=True)


def seconds(folder: Path, *command: str) -> float:
    began = time.perf_counter()
    status = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=False).returncode
    assert status == 0 or (command[1], status) == ("grep", 1), f"{command} failed"  # 1: no match
    return time.perf_counter() - began
