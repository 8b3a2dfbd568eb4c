"""SIGKILL at chosen moments, and a record of what each one cut off."""

import signal
import time
from collections import Counter

from tests.chaos.moments import IN_THE_SERVER, KINDS, MERGE, SET_UP, has_open
from tests.support import rows
from tests.support.waiting import eventually

PATIENCE_SECONDS = 120
_FIRST_CHOICES = 3
_TURN_SECONDS = 0.3
_LONGEST_HEAD_START_SECONDS = 10
_QUERY_SECONDS = 0.15
_LEASES = "SELECT id, lease_expires_at, takeovers FROM runs_run WHERE status = 'running'"
_SET_UPS = "SELECT id, active_at FROM projects_setup WHERE status = 'running'"
_FINISHED_STEPS = "SELECT id, started_at, finished_at FROM plans_step WHERE status = 'completed'"
_IN_FLIGHT = {
    "runs": "SELECT id FROM runs_run WHERE status = 'running'",
    "replies": "SELECT id FROM runs_run WHERE draft_revision IS NOT NULL",
    "effects": "SELECT run_id FROM runs_toolcall WHERE status = 'started' AND NOT read_only",
    "steps": "SELECT run_id FROM plans_step JOIN plans_plan ON plans_plan.id = plan_id "
    "WHERE plans_step.status = 'running'",
}
_KINDS_IN_ROWS = " UNION ALL ".join(
    f"SELECT '{kind}' WHERE EXISTS ({query})"
    for kind, query in (_IN_FLIGHT | {SET_UP: _SET_UPS}).items()
)


class Killer:
    def __init__(self, product, random, tally, moments):
        self.product, self.random, self.tally, self.moments = product, random, tally, moments
        self.finished_steps = set()
        self._hits = Counter()

    def strike(self, *, only_runs=False):
        """Kill one process while it is at work, and wait until that work is taken up."""
        self._wait(self._are_workers_ready, "the workers")
        kind, lock = self._aim([*_IN_FLIGHT] if only_runs else [*_IN_FLIGHT, *KINDS])
        # Finding the worker that merges takes longer than the merge, so all are held meanwhile.
        held = list(self.product.workers) if kind == MERGE else []
        for each in held:
            each.send_signal(signal.SIGSTOP)
        worker = self._worker(kind, lock)
        abandoned_before = self.moments.abandoned()

        self.product.kill_worker(worker) if worker else self.product.kill_server()
        killed_at = time.monotonic()
        for each in held:
            each.send_signal(signal.SIGCONT)
        self.moments.aiming.clear()
        files_cut_off = {kind for kind, _ in self.moments.abandoned() - abandoned_before}
        leases, set_ups = self._read(_LEASES), self._read(_SET_UPS)
        in_flight = {what: self._read(query) for what, query in _IN_FLIGHT.items()}
        self.finished_steps.update(self._read(_FINISHED_STEPS))

        if worker:
            self.product.start_worker(wait=False)
        else:
            self.product.start(workers=0)
            self.tally.time("start of the server", time.monotonic() - killed_at)
        # A holder that lives renews its lease, and a takeover replaces it.
        self._wait(lambda: not set(leases) & set(self._read(_LEASES)), "the runs to resume")
        seconds = time.monotonic() - killed_at
        if set_ups and self._has_any_failed(set_ups):
            files_cut_off.add(SET_UP)

        takeovers = dict(self._read("SELECT id, takeovers FROM runs_run"))
        cut_off = {run for run, _, before in leases if takeovers[run] > before}
        # Nearly every kill meets a run, so of the kinds of run work only the chosen one counts.
        self._hits.update(files_cut_off | ({kind} & _IN_FLIGHT.keys()))
        self.tally.count(f"kills of {'a worker' if worker else 'the server'}")
        if cut_off:
            self.tally.count("kills that cut off a run")
            self.tally.time("resumption, from the kill", seconds)
        for what, found in in_flight.items():
            self.tally.count(f"cut off: {what}", sum(run in cut_off for (run,) in found))
        for what in KINDS:
            self.tally.count(f"kills that cut off {what}", what in files_cut_off)

    def check_what_is_left(self):
        """Call this once everyone has finished."""
        for step in self.finished_steps - set(self._read(_FINISHED_STEPS)):
            self.tally.fault("finished steps run again", step)
        ids = {str(id).replace("-", "") for (id,) in self._read("SELECT id FROM contexts_context")}
        for base in self.product.data.glob("workspaces/*"):
            if base.name.replace("-", "") not in ids and any(base.glob("files/*")):
                self.tally.fault("conversations half made", f"{base} has no conversation")

    def _aim(self, kinds):
        """Wait for the kinds of work that have had the fewest kills, and settle for more in turn.

        Return the kind that came, and the file that its process has locked, if there is one.
        """
        self.random.shuffle(kinds)
        kinds.sort(key=self._hits.__getitem__)
        # A rare kind would lose every race, so it is awaited alone, a second per kill it lacks.
        lacking = self._hits[kinds[1]] - self._hits[kinds[0]]
        head_start = min(lacking, _LONGEST_HEAD_START_SECONDS)
        self.moments.aiming.set()
        start, next_query = time.monotonic(), 0.0
        while (now := time.monotonic()) < start + PATIENCE_SECONDS:
            found = dict(self.moments.under_way())
            if now > next_query:
                found |= {kind: None for (kind,) in self._read(_KINDS_IN_ROWS)}
                next_query = now + _QUERY_SECONDS
            turns = (now - start - head_start) / _TURN_SECONDS
            last = kinds[: 1 if turns < 0 else _FIRST_CHOICES + int(turns)][-1]
            for kind in kinds:
                if kind in found and self._hits[kind] <= self._hits[last]:
                    # So that kills fall all over the work. That on files is over much sooner.
                    longest = self.random.choice([0.02, 0.02, 0.15]) if found[kind] else 0.3
                    # A merge takes only milliseconds, so any wait would mostly miss it.
                    time.sleep(0 if kind == MERGE else self.random.uniform(0, longest))
                    return kind, found[kind]
            time.sleep(0.002)
        raise AssertionError(f"nothing was under way for {PATIENCE_SECONDS} s")

    def _worker(self, kind, lock):
        """Return the worker to kill, or None for the server. The older one has most of the runs."""
        workers = self.product.workers
        if not workers or kind in IN_THE_SERVER.values():
            return None
        if kind == SET_UP:
            return self.random.choice(workers)
        return next((worker for worker in workers if lock and has_open(worker, lock)), workers[0])

    def _are_workers_ready(self):
        return all("The worker is ready" in w.log.read_text() for w in self.product.workers)

    def _has_any_failed(self, set_ups):
        """A set-up whose worker lives reports again, and any other is marked as failed."""
        self._wait(lambda: not set(set_ups) & set(self._read(_SET_UPS)), "the set-ups to end")
        failed = self._read("SELECT id FROM projects_setup WHERE status = 'failed'")
        return any((id,) in failed for id, _ in set_ups)

    def _read(self, query):
        return rows.read(self.product, query)

    def _wait(self, condition, what):
        eventually(lambda: condition() or time.sleep(0.1), what, PATIENCE_SECONDS)
