"""What a browser has yet to see. A fresh page is the case of having seen nothing."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from django.db.models import F

from apps.contexts.models import Context, Message
from apps.plans.models import Plan
from apps.plans.status import with_status
from apps.runs.models import Question, Run, ToolCall
from apps.web import cards
from apps.web.cards import PlanCard, StepRow


@dataclass(frozen=True)
class Changes:
    cursor: int
    context: Context
    """Its revision is the browser's next cursor."""
    run: Run | None
    messages: list[Message]
    queued: list[Message]
    calls: list[ToolCall]
    call_count: int
    current_call: ToolCall | None
    plans: list[PlanCard]
    questions: list[Question]
    open_kinds: set[str]
    """The kinds of the questions that are open."""

    @classmethod
    def since(cls, cursor: int, context: Context) -> Self:
        # The revision is read first, and rows made after it are left for the next time.
        context = with_status(Context.objects.filter(pk=context.pk)).select_related("owner").get()
        messages = context.messages.filter(revision__lte=context.revision).defer("blocks_json")
        every_call = ToolCall.objects.filter(
            run__context=context, created_revision__lte=context.revision
        )
        calls = every_call.annotate(step_number=F("context__step__number"))
        started = list(calls.filter(status=ToolCall.Status.STARTED))
        asking = list(Question.objects.shown_in(context).open().values_list("context", "kind"))
        return cls(
            cursor=cursor,
            context=context,
            run=context.runs.order_by("id").last(),
            messages=list(messages.placed().listed().filter(revision__gt=cursor)),
            queued=list(messages.queued()),
            calls=list(calls.filter(revision__gt=cursor)),
            call_count=every_call.count(),
            current_call=started[-1] if started else None,
            plans=cards.plans(context, cursor, started, {asker for asker, _ in asking}),
            questions=cards.questions(context, cursor),
            open_kinds={kind for _, kind in asking},
        )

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
        stirred = {c.context_id for c in self.calls} | {q.context_id for q in self.questions}
        return [
            row
            for row in card.rows
            if row.step.revision > self.cursor or row.step.context_id in stirred
        ]

    @cached_property
    def can_retry(self) -> bool:
        """A plan that has come since the failure has taken its place."""
        if not (self.run and self.run.can_retry):
            return False
        return not self.context.plans.filter(created_at__gt=self.run.finished_at).exists()

    @cached_property
    def reads_report(self) -> bool:
        """Whether a plan has just ended, and the model has yet to say anything of it."""
        last = self.context.messages.placed().values_list("topic", flat=True).last()
        return last == Message.Topic.REPORT

    @cached_property
    def _new_ids(self) -> set[int]:
        return {message.pk for message in self.messages}
