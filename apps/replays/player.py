"""Playing a record's events to the real loop, each when the loop has nothing else left to do."""

from contextlib import ExitStack
from datetime import timedelta
from typing import NamedTuple

from django.test import override_settings
from django.utils import timezone

from apps.agent.loop import advance
from apps.contexts import live
from apps.errors import Refusal
from apps.replays import actions, stage, transcripts
from apps.replays.record import Action, Answer, Event, Facts, Record, Restart, Transcript
from apps.replays.recorded import Need, RecordedWorld
from apps.runs.leases import Lease
from apps.runs.models import Run
from apps.runs.services import calls, queue


class Replayed(NamedTuple):
    transcript: Transcript
    divergence: str
    """Why the record could not be followed to its end, or ""."""


def replay(record: Record) -> Replayed:
    with stage.opened() as opened, ExitStack() as overrides:
        player = _Player(record, opened, overrides)
        divergence = player.play()
        return Replayed(opened.call(transcripts.of, player.conversation), divergence)


class _Player:
    def __init__(self, record: Record, stage: stage.Stage, overrides: ExitStack) -> None:
        self._record, self._stage, self._overrides = record, stage, overrides
        self.conversation = stage.call(actions.create_conversation, record)
        self._world = RecordedWorld(self.conversation, record)

    def play(self) -> str:
        events = self._record.events
        for number, event in enumerate(events, 1):
            try:
                self._play(event)
            except Refusal as problem:
                return f"At event {number} of {len(events)} ({event.kind}): {problem}"
            if isinstance(event, Action | Restart):
                self._world.look_ahead(events[at] for at in range(number, len(events)))
            self._stage.settle()
        self._settle()
        while self._move_on():
            pass
        if self._world.needs and not self._record.unfinished:
            return f"The record has ended, but {self._wanted()}."
        return ""

    def _play(self, event: Event) -> None:
        match event:
            case Facts():
                self._restore(event)
            case Restart():
                self._settle()
                self._stage.drop_everything()
                self._stage.call(_give_up_lease, event)
            case Action():
                self._act(event)
            case _:
                self._answer(event)

    def _restore(self, facts: Facts) -> None:
        self._overrides.close()
        self._overrides.enter_context(override_settings(**actions.checked_settings(facts)))
        self._stage.call(actions.restore, self.conversation.owner, facts)
        self._world.facts = facts

    def _act(self, action: Action) -> None:
        if action.moment != "queued":
            self._settle()
        # Without a key a reply fails as it begins, which leaves no event to mark the moment.
        if action.moment == "mid_reply" or not self._world.key():
            self._let_reply_begin()
        if not action.moment:
            self._let_stop_land()
        self._stage.call(actions.perform, self.conversation, action)
        # A Stop takes a moment, in which more answers may come, so its nudge is kept back.
        if (run := self._run()) and not run.stop_revision:
            self._stage.start(live.send_nudge(run.pk))

    def _answer(self, answer: Answer) -> None:
        self._settle()
        while not self._world.hand_over(answer):
            if not self._move_on():
                raise Refusal(f"The record has {Need.met_by(answer)}, but {self._wanted()}.")

    def _move_on(self) -> bool:
        return self._let_reply_begin() or self._let_stop_land()

    def _let_reply_begin(self) -> bool:
        if began := self._world.let_reply_begin():
            self._settle()
        return began

    def _let_stop_land(self) -> bool:
        if not ((run := self._run()) and run.stop_revision):
            return False
        self._stage.start(live.send_nudge(run.pk))
        self._settle()
        return self._run() != run

    def _settle(self) -> None:
        """Run until every task waits, starting any queued runs on the way."""
        self._stage.settle()
        while run := self._stage.call(Run.objects.claimable().first):
            self._stage.start(advance(run.pk, self._world))
            self._stage.settle()

    def _run(self) -> Run | None:
        return self._stage.call(queue.unfinished, self.conversation.pk)

    def _wanted(self) -> str:
        needs = ", and for ".join(map(str, self._world.needs))
        return f"today's code asks for {needs or 'nothing more'}"


def _give_up_lease(restart: Restart) -> None:
    """Leave the rows as the end of a process does."""
    for run in Run.objects.filter(status=Run.Status.RUNNING):
        lease = Lease(run.pk, run.context_id, run.generation)
        if restart.kind == "crash":
            lease.update(lease_expires_at=timezone.now() - timedelta(seconds=1))
        else:
            calls.recover(lease)
            lease.release()
