"""What a browser has yet to see. A fresh page is the case of having seen nothing."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self
from uuid import UUID

from django.db.models import F, Max, Q

from apps.changes.models import Change
from apps.contexts.models import Context, Message
from apps.plans import status
from apps.plans.models import Plan
from apps.runs.models import ModelCall, Outcome, Question, Run, ToolCall, ToolCallQuerySet
from apps.web import cards, spending, subagents
from apps.web.cards import PlanCard, StepRow
from apps.web.subagents import SubAgent


@dataclass(frozen=True)
class Changes:
    cursor: int
    context: Context
    """Its revision is the browser's next cursor."""
    run: Run | None
    messages: list[Message]
    queued: list[Message]
    calls: list[ToolCall]
    has_calls: bool
    current_call: ToolCall | None
    plans: list[PlanCard]
    questions: list[Question]
    agents: list[SubAgent]
    open_kinds: set[str]
    """The kinds of the questions that are open."""
    stirred: set[UUID]
    """The contexts whose calls or questions have changed."""

    @classmethod
    def since(cls, cursor: int, context: Context) -> Self:
        """`context` must have just been read. Rows made after its revision wait for next time."""
        runs = status.latest_runs(context)
        messages = context.messages.filter(revision__lte=context.revision).defer("blocks_json")
        unseen = messages.listed().filter(Q(revision__gt=cursor) | Q(queued=True))
        listed = list(unseen.order_by("revision", "id"))
        # Building a query costs far more than running it, so simple ones rule out the rest.
        has_calls = ToolCall.objects.filter(run__context=context).exists()
        calls = _calls(context, cursor) if has_calls else []
        started = [call for call in calls if call.status == ToolCall.Status.STARTED]
        changed = [call for call in calls if call.revision > cursor]
        asked = cards.questions(context, cursor)
        asking = [question for question in asked if question.status == Question.Status.OPEN]
        questions = [question for question in asked if question.revision > cursor]
        askers = {question.context_id for question in asking}
        stirred = {c.context_id for c in changed} | {q.context_id for q in questions}
        plans = cards.plans(context, cursor, started, askers) if context.offers_plans else []
        # A sub-agent works for a call or for a plan, and can't move while those rest.
        has_agents = plans or questions or any(call.child_id for call in calls)
        return cls(
            cursor=cursor,
            context=status.noted(context, runs),
            run=next(iter(runs), None),
            messages=[message for message in listed if not message.queued],
            queued=[message for message in listed if message.queued],
            calls=changed,
            has_calls=has_calls,
            current_call=started[-1] if started else None,
            plans=plans,
            questions=questions,
            agents=subagents.changed(context, cursor, stirred, started, askers)
            if has_agents
            else [],
            stirred=stirred,
            open_kinds={question.kind for question in asking},
        )

    @cached_property
    def call_count(self) -> int:
        return _every_call(self.context).count()

    @property
    def draft_id(self) -> int | None:
        return self.run.draft_revision if self.run else None

    @property
    def draft_text(self) -> str:
        return str(self.run.draft.get("text", "")) if self.run else ""

    @cached_property
    def new_calls(self) -> list[ToolCall]:
        return [call for call in self.calls if call.created_revision > self.cursor]

    @property
    def changed_calls(self) -> list[ToolCall]:
        return [call for call in self.calls if call.created_revision <= self.cursor]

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
    def new_agents(self) -> list[SubAgent]:
        return [agent for agent in self.agents if agent.first_revision > self.cursor]

    @property
    def changed_agents(self) -> list[SubAgent]:
        return [agent for agent in self.agents if agent.first_revision <= self.cursor]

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


def _every_call(context: Context) -> ToolCallQuerySet:
    return ToolCall.objects.filter(run__context=context, created_revision__lte=context.revision)


def _calls(context: Context, cursor: int) -> list[ToolCall]:
    """Those that changed after the cursor, and those that are running."""
    found = _every_call(context).filter(Q(revision__gt=cursor) | Q(status=ToolCall.Status.STARTED))
    return list(
        found.annotate(step_number=F("context__step__number"), agent_title=F("context__title"))
    )
