"""SIGKILL at random moments, and a record of what each one cut off."""

import time

from tests.support import rows
from tests.support.waiting import eventually

PATIENCE_SECONDS = 120
_AIM_SECONDS = 8
_LEASES = "SELECT id, lease_expires_at, takeovers FROM runs_run WHERE status = 'running'"
_FINISHED_STEPS = "SELECT id, started_at, finished_at FROM plans_step WHERE status = 'completed'"
_IN_FLIGHT = {
    "runs": "SELECT id FROM runs_run WHERE status = 'running'",
    "replies": "SELECT id FROM runs_run WHERE draft_revision IS NOT NULL",
    "effects": "SELECT run_id FROM runs_toolcall WHERE status = 'started' AND NOT read_only",
    "steps": "SELECT run_id FROM plans_step JOIN plans_plan ON plans_plan.id = plan_id "
    "WHERE plans_step.status = 'running'",
}


class Killer:
    def __init__(self, product, random, tally):
        self.product, self.random, self.tally = product, random, tally
        self.finished_steps = set()

    def strike(self):
        """Kill one process while a run is under way, and wait until its runs are taken up."""
        worker = self._worker() if self.product.workers and self.random.random() < 0.7 else None
        self._wait_for_a_moment()

        self.product.kill_worker(worker) if worker else self.product.kill_server()
        killed_at = time.monotonic()
        leases = self._read(_LEASES)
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

        takeovers = dict(self._read("SELECT id, takeovers FROM runs_run"))
        cut_off = {run for run, _, before in leases if takeovers[run] > before}
        self.tally.count(f"kills of {'a worker' if worker else 'the server'}")
        if cut_off:
            self.tally.count("kills that cut off a run")
            self.tally.time("resumption, from the kill", seconds)
        for what, found in in_flight.items():
            self.tally.count(f"cut off: {what}", sum(run in cut_off for (run,) in found))

    def check_finished_steps(self):
        for step in self.finished_steps - set(self._read(_FINISHED_STEPS)):
            self.tally.fault("finished steps run again", step)

    def _wait_for_a_moment(self):
        """Aim at one kind of work, or on a slow machine every kill would meet runs warming up."""
        time.sleep(self.random.uniform(0, 1.5))
        aim = self.random.choice(list(_IN_FLIGHT.values()))
        deadline = time.monotonic() + _AIM_SECONDS
        self._wait(lambda: self._read(aim if time.monotonic() < deadline else _LEASES), "a run")
        time.sleep(self.random.uniform(0, 0.3))

    def _worker(self):
        """The older one, which has most of the runs. The other must be there to take them."""
        older, spare = self.product.workers
        self._wait(lambda: "The worker is ready" in spare.log.read_text(), "the spare worker")
        return older

    def _read(self, query):
        return rows.read(self.product, query)

    def _wait(self, condition, what):
        eventually(lambda: condition() or time.sleep(0.1), what, PATIENCE_SECONDS)
