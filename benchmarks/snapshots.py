"""How long a snapshot of 10,000 files takes.

Run it from the project's root: .venv/bin/python -m benchmarks.snapshots
"""

import json
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from apps.workspaces import snapshots
from apps.workspaces.workspace import Workspace

FILES, FILES_PER_FOLDER, RULES, ROUNDS = 10_000, 10, 100, 15
TARGET_MS = 300


def fill(root: Path) -> None:
    chance = random.Random(0)
    (root / ".gitignore").write_text("".join(f"*.out{n}\nbuild{n}/\n" for n in range(RULES // 2)))
    for number in range(FILES):
        folder = number // FILES_PER_FOLDER
        path = root / f"package{folder // 30}" / f"module{folder}" / f"file{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(chance.randbytes(1000).hex("\n", 30))


def timed(name: str, work: Callable[[], object], rounds: int = 1) -> float:
    times = []
    for _ in range(rounds):
        began = time.perf_counter()
        work()
        times.append((time.perf_counter() - began) * 1000)
    median = statistics.median(times)
    print(f"{name:<36}{median:8.1f} ms" + (f" (worst {max(times):.1f})" if rounds > 1 else ""))
    return median


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(Path(folder))
        workspace.create()
        timed("Empty, first", lambda: snapshots.take(workspace))
        fill(workspace.root)
        timed(f"{FILES:,} files, first", lambda: snapshots.take(workspace))
        tree, rules = snapshots.take(workspace)

        def again() -> None:
            snapshots.take(workspace, rules=rules, keep=tree)

        def after_an_edit() -> None:
            (workspace.root / "package0/module0/file0.py").write_text(str(time.time_ns()))
            again()

        unchanged = max(
            timed("Unchanged", lambda: snapshots.take(workspace), ROUNDS),
            timed("Unchanged, with a run's rules", again, ROUNDS),
        )
        timed("One file changed", after_an_edit, ROUNDS)
    print(json.dumps({"unchanged_ms": round(unchanged, 1)}))
    if unchanged > TARGET_MS:
        sys.exit(f"An unchanged tree took over {TARGET_MS} ms.")


if __name__ == "__main__":
    main()
