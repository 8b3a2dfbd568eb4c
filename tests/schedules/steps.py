"""A schedule as its owner and the workers' loop act on it."""

from datetime import timedelta

from django.utils import timezone

from apps.schedules import running
from apps.schedules.models import Schedule
from tests.support.chat import Chat


def sweep():
    """Do what one sweep of the loop does, on this thread."""
    for schedule_id, _ in running.needing_work():
        running.advance(schedule_id)


def inbox(person):
    return person.call("GET", "/v1/inbox").json()["items"]


def kinds(person):
    return [item["kind"] for item in inbox(person)]


class Scheduled:
    def __init__(self, person, id):
        self.person, self.path = person, f"/v1/schedules/{id}"
        self.row = Schedule.objects.filter(pk=id)

    def call(self, method, path="", **body):
        return self.person.call(method, self.path + path, body)

    def state(self):
        return self.call("GET").json()

    def runs(self, field="status"):
        """Oldest first."""
        return [run[field] for run in self.call("GET", "/runs").json()["items"]][::-1]

    def chat(self):
        return Chat(self.person, self.runs("context_id")[-1])

    def make_due(self, **ago):
        self.row.update(next_at=timezone.now() - timedelta(seconds=1, **ago))

    def finish(self):
        """Wait until the latest run rests, and have it reported."""
        if (chat := self.chat()).id:
            chat.wait()
        sweep()
        return chat

    def fire(self):
        self.make_due()
        sweep()
        return self.finish()
