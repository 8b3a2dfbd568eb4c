"""The store: how few statements the common paths take, and that it never goes by stale rows."""

import math
from contextlib import contextmanager

import pytest
from django.contrib.auth.models import Group
from django.db import connection

from apps.accounts.models import ReviewRule
from apps.agent import store
from apps.agent.database import db
from apps.agent.loop import advance
from apps.agent.world import World
from apps.profiles.models import Profile
from apps.runs.models import Run
from tests.support import Call, Reply
from tests.support.plans import exact


class Counter(World):
    """Counts the statements before each request, since the reply before it."""

    def __init__(self):
        self.counts, self._count = [], 0

    def __call__(self, execute, sql, *rest):
        self._count += sql.startswith(("SELECT", "INSERT", "UPDATE", "DELETE"))
        return execute(sql, *rest)

    async def stream(self, *args):
        self.counts.append(self._count)
        reply = await super().stream(*args)
        self._count = 0  # a slow reply's draft is saved now and then
        return reply


@pytest.fixture
def counted(runner, settings, monkeypatch):
    """Do something as a user, carry out the run that it sets going, and return the counts."""
    monkeypatch.setattr(store, "MAX_AGE_SECONDS", math.inf)
    settings.AGENTCHAT_LEASE_SECONDS = 10_000

    @contextmanager
    def counted():
        runner.stop()
        counter = Counter()
        with connection.execute_wrapper(counter):
            yield counter.counts
        run = Run.objects.claimable().get()
        runner.run(db(lambda: connection.execute_wrappers.insert(0, counter)))
        try:
            runner.run(advance(run.pk, counter))
        finally:
            runner.run(db(lambda: connection.execute_wrappers.remove(counter)))
        runner.start()

    return counted


def test_statements_from_send_to_the_request(chat, counted):
    chat.person.chat().ask("Hello.")  # the sandbox and its toolchains are found once
    with counted() as first:
        chat.send("Hello.")
    with counted() as later:
        chat.send("Hello again.")
    assert (first, later) == ([22], [18])


def test_statements_of_a_round(owner, model, counted):
    chat = owner.chat({"a.txt": b"x"})
    chat.ask("Hello.")
    read, write = Call("read_file", path="a.txt"), Call("create_file", path="b.txt", content="x")
    model.say(Reply(read), Reply(write), Reply(Call("create_file", path="c.txt", content="x")))
    with counted() as counts:
        chat.send("Go.")
    assert counts[1:] == [13, 34, 28]


def test_statements_from_allow_to_the_next_request(owner, model, counted):
    chat = owner.chat(autonomy="ask")
    model.say(Reply(Call("create_file", path="a.txt", content="x")))
    chat.ask("Go.")
    question = chat.question()["id"]
    with counted() as counts:
        chat.send("allow", question_id=question)
    assert counts == [57]


def test_statements_from_execute_to_the_next_request(propose, counted):
    plan = propose(exact("a", "create_file", path="a.txt", content="x"))
    with counted() as counts:
        plan.post("execute")
    assert counts == [108]


@pytest.mark.parametrize(
    "forbid",
    [
        lambda user: Profile.objects.create(name="actor", read_only=True),
        lambda user: user.groups.add(
            ReviewRule.objects.create(group=Group.objects.create(name="Interns")).group
        ),
    ],
    ids=["profile", "review rule"],
)
def test_an_effect_obeys_what_changed_during_its_reply(chat, model, runner, monkeypatch, forbid):
    monkeypatch.setattr(store, "MAX_AGE_SECONDS", math.inf)
    model.say(Reply(Call("create_file", path="a.txt", content="x")))

    class Meanwhile(World):
        async def stream(self, *args):
            if not model.requests:
                await db(forbid, chat.person.user)
            return await super().stream(*args)

    runner.stop()
    chat.send("Go.")
    runner.run(advance(Run.objects.get().pk, Meanwhile()))

    assert not (chat.workspace / "a.txt").exists()
    assert model.requests[-1].results[0]["is_error"]


def test_a_fault_in_loading_fails_the_run_and_not_the_conversation(chat, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setattr(World, "sandbox", lambda self: 1 / 0)
        assert chat.ask("Hello.")["outcome"] == "failed"
    assert chat.ask("Hello.")["outcome"] == "completed"
