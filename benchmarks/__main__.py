"""Run the benchmarks and print their tables. Each run's own figures go to standard error."""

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

from benchmarks import table
from benchmarks.rows import FEATURES, ROWS, SCALED, Job

ROOT = Path(__file__).parents[1]
OWN_TABLES = {"scaled": ([SCALED], table.scaled), "features": (FEATURES, table.features)}
GROUPS = [*dict.fromkeys(row.group for row in ROWS), *OWN_TABLES]
JOB_SECONDS = 300
LOG_LINES = 60


def run(job: Job, python: Path) -> dict[str, Any]:
    """Return its figures. If it fails, show its log. Either way its servers and files are gone."""
    module, *args = job.command.split()
    with (
        tempfile.TemporaryDirectory() as folder,
        tempfile.TemporaryFile("w+") as output,
        tempfile.TemporaryFile("w+", errors="replace") as log,
    ):
        process = subprocess.Popen(
            [python, "-m", f"benchmarks.{module}", *args],
            cwd=ROOT,
            env=os.environ | {"AGENTCHAT_VENV": sys.prefix, "TMPDIR": folder},
            stdout=output,
            stderr=log,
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
        if not lines:
            log.seek(0)
            sys.stderr.writelines(log.readlines()[-LOG_LINES:])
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
    others = [OWN_TABLES[group] for group in OWN_TABLES if group in args.rows]
    results: table.Results = {figure.job: [] for row in rows for figure in row.figures}
    results |= {job: [] for jobs, _ in others for job in jobs}
    for job in results:
        if not pythons[job.venv].exists():
            parser.error(f"{venvs[job.venv]} is not a virtual environment.")
    for _ in range(args.repeat):
        for job, runs in results.items():
            runs.append(run(job, pythons[job.venv]))
            print(f"{job.command}: {json.dumps(runs[-1])}", file=sys.stderr)
    tables = [table.targets(rows, results)] if rows else []
    print(*tables, *(draw(results) for _, draw in others), sep="\n\n")


if __name__ == "__main__":
    main()
