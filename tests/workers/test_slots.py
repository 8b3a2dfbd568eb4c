"""A worker's share-out of its slots, with runs that last until they are stopped."""

from importlib import import_module

import pytest

from apps.runs.models import Run
from apps.workers.scaled import slots
from tests.support import Reply
from tests.support.chat import Person
from tests.support.waiting import eventually


@pytest.fixture
def worker(runner, settings, model):
    """Put a worker with four slots in the place of the embedded runner."""
    settings.AGENTCHAT_WORKER_RUNS = 4
    settings.AGENTCHAT_DISPATCH = "apps.workers.scaled.slots.offer"
    settings.AGENTCHAT_LEASE_SECONDS = 3  # nothing nudges here, so Stop waits for a heartbeat
    model.otherwise = lambda _: Reply("Working", fault="stall")
    import_module("apps.llm.service")  # as a worker does, so that it holds up no heartbeat
    runner.stop()
    runner.start(slots.serve)


def begin(person, count=1):
    chats = [person.chat() for _ in range(count)]
    for chat in chats:
        chat.send("Work.")
    return chats


def running():
    runs = Run.objects.filter(status=Run.Status.RUNNING)
    return sorted(runs.values_list("context__owner__username", flat=True))


def test_endless_runs_of_one_user_leave_room_for_another(worker, owner, stranger, model):
    begin(owner, 6)
    eventually(lambda: len(model.requests) == 2)
    model.say(Reply("Hello."))

    assert stranger.chat().ask("Hi.")["outcome"] == "completed"
    assert running() == ["owner", "owner"]


def test_a_full_worker_gives_the_next_slot_to_whoever_has_fewest(worker, owner, stranger):
    first, *_ = begin(owner, 4)
    begin(stranger, 2)
    begin(Person("third"))
    eventually(lambda: running() == ["owner", "owner", "stranger", "third"])
    begin(Person("last"))

    first.stop()

    eventually(lambda: running() == ["last", "owner", "stranger", "third"])


def test_a_run_that_waits_for_a_slot_can_be_stopped(worker, owner, model):
    *_, waiting = begin(owner, 3)
    eventually(lambda: len(model.requests) == 2)

    assert waiting.stop()["outcome"] == "stopped"
    assert running() == ["owner", "owner"]
