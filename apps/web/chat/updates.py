"""What a browser has yet to see. A fresh page is the case of having seen nothing.

However much that is, each list has at most a page of new rows.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self
from uuid import UUID

from django.db.models import F, Max, Q, QuerySet
from django.template.loader import render_to_string
from django.utils import timezone

from apps.accounts.models import User
from apps.changes.models import Change
from apps.contexts import access, continued
from apps.contexts.models import Context, Message
from apps.contexts.revisions import snapshot
from apps.plans import status
from apps.plans.models import Plan
from apps.runs.models import ModelCall, Outcome, Question, Run, ToolCall, ToolCallQuerySet
from apps.web.chat import cards, paging, spending, subagents
from apps.web.chat.cards import PlanCard, StepRow
from apps.web.chat.paging import Page
from apps.web.chat.subagents import SubAgent


@dataclass(frozen=True)
class Changes:
    cursor: int
    context: Context
    """Its revision is the browser's next cursor."""
    run: Run | None
    lists: dict[str, Page[Message]]
    """The new messages, for each of `paging.MESSAGE_LISTS`."""
    pinned: list[Message]
    """Cards that are still in use, but older than the page of messages."""
    queued: list[Message]
    new_calls: Page[ToolCall]
    changed_calls: list[ToolCall]
    started: list[ToolCall]
    has_calls: bool
    plans: list[PlanCard]
    questions: list[Question]
    asking: list[Question]
    """The questions that are open."""
    new_agents: Page[SubAgent]
    changed_agents: list[SubAgent]
    stirred: set[UUID]
    """The contexts whose calls or questions have changed."""
    beginning: continued.Beginning
    """Of the draft, if it continues a reply that was cut off."""

    @classmethod
    def since(cls, cursor: int, context: Context) -> Self:
        """`context` must have just been read. Rows made after its revision wait for next time."""
        runs = status.latest_runs(context)
        lists, queued = _messages(context, cursor)
        thread = lists["messages"]
        # Building a query costs far more than running it, so simple ones rule out the rest.
        has_calls = ToolCall.objects.filter(run__context=context).exists()
        calls = _calls(context, cursor) if has_calls else []
        started = [call for call in calls if call.status == ToolCall.Status.STARTED]
        changed = [call for call in calls if call.revision > cursor]
        on_page = None
        if thread.has_earlier:
            on_page = Q(card__in=thread.rows) | Q(status=Plan.Status.PROPOSED)
        asked = cards.questions(context, cursor, instead=on_page)
        asking = [question for question in asked if question.status == Question.Status.OPEN]
        questions = [q for q in asked if q.revision > cursor or thread.has_earlier]
        askers = subagents.held_up_by(asking, started)
        stirred = {call.context_id for call in changed} | subagents.held_up_by(questions)
        plans = []
        if context.offers_plans:
            plans = cards.plans(context, cursor, started, askers, instead=on_page)
        new_calls = Page([call for call in changed if call.created_revision > cursor])
        # A sub-agent works for a call or for a plan, and can't move while those rest.
        has_agents = plans or questions or any(call.child_id for call in calls)
        agents = []
        if has_agents or thread.has_earlier or new_calls.has_earlier:
            agents = subagents.changed(context, cursor, stirred, started, askers)
        return cls(
            cursor=cursor,
            context=status.noted(context, runs),
            run=next(iter(runs), None),
            lists=lists,
            pinned=_pinned(context, thread, plans, questions),
            queued=queued,
            new_calls=new_calls,
            changed_calls=[call for call in changed if call.created_revision <= cursor],
            started=started,
            has_calls=has_calls,
            plans=plans,
            questions=questions,
            asking=asking,
            new_agents=Page([agent for agent in agents if agent.first_revision > cursor]),
            changed_agents=[agent for agent in agents if agent.first_revision <= cursor],
            stirred=stirred,
            beginning=_beginning(context, next(iter(runs), None)),
        )

    @cached_property
    def messages(self) -> list[Message]:
        """A continued reply stands where its last piece does. Pinned cards come last."""
        rows = self.lists["messages"].rows
        if cut_off := [message for message in rows if message.cut_off]:
            later = paging.messages_of(self.context).filter(continues__in=cut_off)
            superseded = set(later.values_list("continues", flat=True))
            rows = [message for message in rows if message.pk not in superseded]
        return [*map(continued.whole, rows), *self.pinned]

    @property
    def superseded(self) -> list[Message]:
        """Replies that the browser has, and that come again with what continues them."""
        chains = (continued.pieces(message)[:-1] for message in self.messages)
        seen = ([piece for piece in chain if piece.revision <= self.cursor] for chain in chains)
        return [pieces[-1] for pieces in seen if pieces]

    @property
    def agents(self) -> list[SubAgent]:
        return self.changed_agents + self.new_agents.rows

    @property
    def current_call(self) -> ToolCall | None:
        return self.started[-1] if self.started else None

    @property
    def askers(self) -> set[UUID]:
        return subagents.held_up_by(self.asking, self.started)

    @property
    def open_kinds(self) -> set[str]:
        return {question.kind for question in self.asking}

    @cached_property
    def call_count(self) -> int:
        return _every_call(self.context).count()

    @property
    def draft_id(self) -> int | None:
        return self.run.draft_revision if self.run else None

    @property
    def draft_text(self) -> str:
        return self.beginning.followed_by(self.run.draft.get("text", "")) if self.run else ""

    @cached_property
    def cards(self) -> dict[int, PlanCard | Question]:
        """By the id of the message that each stands for."""
        plans = {card.plan.card_id: card for card in self.plans}
        return {**plans, **{question.card_id: question for question in self.questions}}

    @property
    def changed_questions(self) -> list[Question]:
        return [question for question in self.questions if question.card_id not in self._new_ids]

    @cached_property
    def external_questions(self) -> set[UUID]:
        return cards.external(self.context, self.questions)

    @property
    def files_revision(self) -> int:
        """When the agent's changes last changed. The Changes tab is fetched anew when it moves."""
        if not self.has_calls:
            return 0
        found = Change.objects.filter(run__context=self.context).aggregate(last=Max("revision"))
        return found["last"] or 0

    @property
    def changed_plans(self) -> list[PlanCard]:
        old = (card for card in self.plans if card.plan.card_id not in self._new_ids)
        return [card for card in old if card.plan.revision > self.cursor]

    @property
    def running_plan(self) -> PlanCard | None:
        return next((card for card in self.plans if card.plan.status == Plan.Status.RUNNING), None)

    @cached_property
    def changed_steps(self) -> list[StepRow]:
        """Steps to draw on their own, as the rest of their card stands."""
        card = self.running_plan
        if not card or card.plan.revision > self.cursor:
            return []
        return [
            row
            for row in card.rows
            if row.step.revision > self.cursor or row.step.context_id in self.stirred
        ]

    @property
    def unfinished_agents(self) -> int:
        return subagents.unfinished(self.context)

    @property
    def todos_done(self) -> int:
        return sum(todo["status"] == "completed" for todo in self.context.todos)

    @property
    def fullness(self) -> int:
        """The percentage of the model's window that is taken."""
        return min(math.ceil(100 * self.context.tokens / self.context.window), 100)

    @cached_property
    def cost(self) -> str:
        return spending.cost(ModelCall.objects.filter(run__context=self.context))

    @property
    def completion(self) -> spending.Completion | None:
        if self.run and self.run.outcome == Outcome.COMPLETED:
            return spending.completion(self.run)
        return None

    @cached_property
    def can_retry(self) -> bool:
        """A plan that has come since the failure has taken its place."""
        if not (self.run and self.run.can_retry):
            return False
        return not self.context.plans.filter(created_at__gt=self.run.finished_at).exists()

    @cached_property
    def reads_report(self) -> bool:
        """Whether a plan has just ended, and the model has yet to say anything of it."""
        if not self.context.offers_plans:
            return False
        last = self.context.messages.placed().values_list("topic", flat=True).last()
        return last == Message.Topic.REPORT

    @cached_property
    def _new_ids(self) -> set[int]:
        return {message.pk for message in self.messages}


def _beginning(context: Context, run: Run | None) -> continued.Beginning:
    cut_off_id = run.draft.get("continues_id") if run else None
    return continued.Beginning(context.messages.get(pk=cut_off_id) if cut_off_id else None)


def _every_call(context: Context) -> ToolCallQuerySet:
    return ToolCall.objects.filter(run__context=context, created_revision__lte=context.revision)


def calls_of(context: Context) -> QuerySet[ToolCall]:
    origin = {"step_number": F("context__step__number"), "agent_title": F("context__title")}
    return _every_call(context).annotate(**origin).order_by("id")


def _calls(context: Context, cursor: int) -> list[ToolCall]:
    """Those that are running or changed after the cursor, but of new ones enough for a page."""
    running = Q(status=ToolCall.Status.STARTED)
    found = calls_of(context).filter(Q(revision__gt=cursor) | running)
    calls = paging.newest(found)
    if len(calls) > paging.SIZE:
        calls[:0] = found.filter(Q(created_revision__lte=cursor) | running, pk__lt=calls[0].pk)
    return calls


def _messages(context: Context, cursor: int) -> tuple[dict[str, Page[Message]], list[Message]]:
    """Return the lists, and the queued messages. One query does, unless much has happened."""
    every = paging.messages_of(context)
    unseen = paging.newest(every.filter(Q(revision__gt=cursor) | Q(queued=True)))
    if len(unseen) <= paging.SIZE:
        page = Page([message for message in unseen if not message.queued])
        return dict.fromkeys(paging.MESSAGE_LISTS, page), [m for m in unseen if m.queued]
    placed = every.placed().filter(revision__gt=cursor)
    lists = {
        name: Page(paging.newest(placed.filter(drawn)))
        for name, drawn in paging.MESSAGE_LISTS.items()
    }
    return lists, list(every.queued())


def _pinned(
    context: Context, thread: Page[Message], plans: list[PlanCard], questions: list[Question]
) -> list[Message]:
    if not thread.has_earlier:
        return []
    ids = {card.plan.card_id for card in plans} | {question.card_id for question in questions}
    ids -= {message.pk for message in thread.rows}
    return list(paging.messages_of(context).filter(pk__in=ids))


def cursor_from(text: str) -> int:
    return int(text[:18]) if text.isdecimal() else 0


def since(cursor: int, user: User, context_id: UUID, *, force: bool) -> tuple[Changes, str] | None:
    """Return None if nothing has changed, unless forced."""
    with snapshot():
        context = access.context(user, context_id)
        if context.revision == cursor and not force:
            return None
        changes = Changes.since(cursor, context)
        with timezone.override(user.zone):
            values = {"changes": changes, "context": context}
            return changes, render_to_string("chat/update.html", values)
