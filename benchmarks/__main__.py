"""Run the benchmarks and print their table. Each run's own figures go to standard error."""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from benchmarks.rows import ROWS, Job
from benchmarks.table import Results, table

ROOT = Path(__file__).parents[1]
GROUPS = list(dict.fromkeys(row.group for row in ROWS))
JOB_SECONDS = 150


def run(job: Job, python: Path) -> dict[str, Any]:
    """Return its figures, or none if it fails. Either way its servers and files are gone."""
    module, *args = job.command.split()
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as output:
        process = subprocess.Popen(
            [python, "-m", f"benchmarks.{module}", *args],
            cwd=ROOT,
            env=os.environ | {"AGENTCHAT_VENV": sys.prefix, "TMPDIR": folder},
            stdout=output,
            start_new_session=True,
        )
        try:
            with suppress(subprocess.TimeoutExpired):
                process.wait(JOB_SECONDS)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        output.seek(0)
        lines = [line for line in output if line.startswith("{")]
    return json.loads(lines[-1]) if lines else {}


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=GROUPS, default=GROUPS)
    parser.add_argument("--repeat", type=int, default=1)
    parser.add_argument("--chat-venv", type=Path, default=ROOT / ".venv/bench-chat")
    parser.add_argument("--loop-venv", type=Path, default=ROOT / ".venv/bench-loop")
    args = parser.parse_args()
    if args.repeat < 1:
        parser.error("--repeat must be at least 1.")
    venvs = {"own": Path(sys.prefix), "chat": args.chat_venv, "loop": args.loop_venv}
    pythons = {name: venv.absolute() / "bin/python" for name, venv in venvs.items()}
    rows = [row for row in ROWS if row.group in args.rows]
    results: Results = {figure.job: [] for row in rows for figure in row.figures}
    for job in results:
        if not pythons[job.venv].exists():
            parser.error(f"{venvs[job.venv]} is not a virtual environment.")
    for _ in range(args.repeat):
        for job, runs in results.items():
            runs.append(run(job, pythons[job.venv]))
            print(f"{job.command}: {json.dumps(runs[-1])}", file=sys.stderr)
    print(table(rows, results))


if __name__ == "__main__":
    main()
