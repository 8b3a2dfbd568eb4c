"""What a browser has yet to see of a conversation. A fresh page is the update from revision 0.

However much has happened, each list gets at most a page of new rows.
"""

import math
from collections import defaultdict
from datetime import date
from functools import cached_property
from uuid import UUID

from django import template
from django.db.models import Exists, F, FilteredRelation, Func, OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from apps.accounts.models import User
from apps.agent.calls import delivering
from apps.changes.models import Change
from apps.contexts import continued
from apps.contexts.models import Context, Message, Rewind
from apps.contexts.revisions import snapshot
from apps.errors import Missing
from apps.plans import status
from apps.plans.models import Plan, Step
from apps.pull_requests.models import PullRequest
from apps.rewinds import access as rewinds
from apps.runs.models import Outcome, Question, Run, Spend, ToolCall
from apps.runs.services import allowances
from apps.sql import Prepared
from apps.tools.conversation import ProposeDelivery
from apps.web.chat import cards, paging, spending, subagents
from apps.web.chat.cards import PlanCard, StepRow
from apps.web.chat.paging import Page

PARTS = {
    "#todos": "activity/todos.html",
    "#usage": "chat/usage.html",
    "#spend": "chat/spend.html",
    "#completion": "chat/completion.html",
    "#delivery": "chat/delivery.html",
    "#thinking": "activity/thinking.html",
    "#rewound": "rewinds/latest.html",
    "#queued": "chat/queued.html",
    "#environment": "chat/environment.html",
    "#progress": "chat/progress.html",
    "#controls": "chat/controls.html",
    "#heading": "chat/heading.html",
    "#model-name": "modes/model_name.html",
    "#link-{}": "sidebar/entry.html",
    "#socket": "chat/cursor.html",
}
"""The elements that are no list of rows, and their templates. Each is sent when it has changed."""
_MORPH = '<hx-partial hx-target="{}" hx-swap="innerMorph">{}</hx-partial>'
_STARTED = Q(status=ToolCall.Status.STARTED)


class Update:
    """The rows from the cursor up to `context.revision`, which is the browser's next cursor."""

    def __init__(self, cursor: int, context: Context) -> None:
        """`context` must come from `read`."""
        self.cursor, self.context, self._flags = cursor, context, vars(context)
        self.run: Run | None = self._flags.get("latest_run")
        self.lists = _messages(context, cursor)
        self.queued = list(context.messages.queued()) if self._flags["has_queued"] else []
        thread = self.lists["messages"]

        calls = _calls(context, cursor) if self._flags["call_count"] else []
        changed = [call for call in calls if call.revision > cursor]
        self.started = [call for call in calls if call.status == ToolCall.Status.STARTED]
        self.new_calls = Page([call for call in changed if call.created_revision > cursor])
        self.changed_calls = [call for call in changed if call.created_revision <= cursor]

        # When the thread is replaced by its last page, the cards are those of that page.
        on_page, asked, self.plans = None, [], []
        if thread.has_earlier:
            on_page = Q(card__in=thread.rows) | Q(status=Plan.Status.PROPOSED)
        if self._flags["has_live_questions"] or on_page:
            asked = cards.questions(context, cursor, instead=on_page)
        self.asking = [question for question in asked if question.status == Question.Status.OPEN]
        self.questions = [q for q in asked if q.revision > cursor or on_page]
        self.askers = subagents.held_up_by(self.asking, self.started)
        if self._flags["has_live_plans"] or on_page:
            self.plans = cards.plans(context, cursor, self.started, self.askers, instead=on_page)
        self.pinned = _pinned(context, thread, self.plans, self.questions)

        # A sub-agent works for a call or for a plan, and can't change unless one of those does.
        self._touched = {call.context_id for call in changed} | subagents.held_up_by(self.questions)
        has_agents = self.plans or self.questions or any(call.child_id for call in calls)
        self.agents = []
        if has_agents or on_page or self.new_calls.has_earlier:
            self.agents = subagents.changed(
                context, cursor, self._touched, self.started, self.askers
            )
        self.new_agents = Page([agent for agent in self.agents if agent.first_revision > cursor])
        self.changed_agents = [agent for agent in self.agents if agent.first_revision <= cursor]

    def turn_back(self, name: str, row_id: str) -> None:
        """Make the list of that name hold the page that comes before one of its rows."""
        context, started, askers = self.context, self.started, self.askers
        if name == "calls":
            every = _every_call(context.pk, context.revision)
            self.new_calls = Page(paging.newest(every.filter(pk__lt=every.get(pk=row_id).pk)))
        elif name == "agents":
            self.new_agents = Page(subagents.before(context, row_id, started, askers))
        else:
            self.lists = {name: paging.messages_before(context, name, row_id)}
            shown = Q(card__in=self.lists[name].rows)
            self.plans = cards.plans(context, 0, started, askers, instead=shown)
            self.questions = cards.questions(context, 0, instead=shown)

    @cached_property
    def messages(self) -> list[Message]:
        """A continued reply stands where its last piece does. Pinned cards come last."""
        rows = self.lists["messages"].rows
        if cut_off := [message for message in rows if message.cut_off]:
            every = paging.messages_of(self.context.pk, self.context.revision)
            replaced = set(every.filter(continues__in=cut_off).values_list("continues", flat=True))
            rows = [message for message in rows if message.pk not in replaced]
        return [*map(continued.whole, rows), *self.pinned]

    @property
    def superseded(self) -> list[Message]:
        """Replies that the browser has, and that come again with what continues them."""
        chains = (continued.pieces(message)[:-1] for message in self.messages)
        seen = ([piece for piece in chain if piece.revision <= self.cursor] for chain in chains)
        return [pieces[-1] for pieces in seen if pieces]

    @property
    def current_call(self) -> ToolCall | None:
        return self.started[-1] if self.started else None

    @property
    def open_kinds(self) -> set[str]:
        """Of the questions that wait for the user, and not for a reviewer."""
        return {each.kind for each in self.asking if each.about != Question.About.REVIEW}

    @property
    def draft_id(self) -> int | None:
        return self.run.draft_revision if self.run else None

    @cached_property
    def beginning(self) -> continued.Beginning:
        """Of the draft, if it continues a reply that was cut off."""
        cut_off_id = self.run.draft.get("continues_id") if self.run else None
        return continued.Beginning(self.context.messages.get(pk=cut_off_id) if cut_off_id else None)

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
        new = {message.pk for message in self.messages}
        return [question for question in self.questions if question.card_id not in new]

    @cached_property
    def external_questions(self) -> set[UUID]:
        return cards.external(self.context, self.questions)

    @property
    def changed_plans(self) -> list[PlanCard]:
        new = {message.pk for message in self.messages}
        old = (card for card in self.plans if card.plan.card_id not in new)
        return [card for card in old if card.plan.revision > self.cursor or card.is_outdated]

    @property
    def running_plan(self) -> PlanCard | None:
        return next((card for card in self.plans if card.plan.status == Plan.Status.RUNNING), None)

    @cached_property
    def changed_steps(self) -> list[StepRow]:
        """Steps to draw by themselves, because the rest of their card has not changed."""
        card = self.running_plan
        if not card or card.plan.revision > self.cursor:
            return []
        return [
            row
            for row in card.rows
            if row.step.revision > self.cursor
            or row.step.context_id in self._touched
            or (row.step.corrected and row.step.status == Step.Status.RUNNING)  # may wait its turn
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
    def costs(self) -> spending.Costs:
        if not (self.run or self._flags["last_rewind"]):
            return spending.Costs("", "")
        return spending.costs(self.context.pk, self.run)

    @cached_property
    def rewinds(self) -> dict[int, list[Rewind]]:
        """Those that can be restored, by the id of the message that took their place, or by 0."""
        return rewinds.by_place(self.context) if self._flags["last_rewind"] else defaultdict(list)

    @cached_property
    def completion(self) -> spending.Completion | None:
        if not (self.run and self.run.outcome == Outcome.COMPLETED):
            return None
        return spending.completion(self.run, may_have_waited=self._flags["has_questions"])

    @cached_property
    def proposal(self) -> ProposeDelivery | None:
        """What the latest run proposed to deliver, once it has stopped changing the files."""
        if not (self.run and self.run.finished_at and self._flags["proposed_in"] == self.run.pk):
            return None
        return delivering.undelivered(self.context) if self.context.source else None

    @cached_property
    def can_retry(self) -> bool:
        """There is no Retry once a plan has been proposed after the failure."""
        if not (self.run and self.run.can_retry):
            return False
        return not self.context.plans.filter(created_at__gt=self.run.finished_at).exists()

    @cached_property
    def reads_report(self) -> bool:
        """Whether a plan has just ended, and the model has yet to say anything of it."""
        if not self._flags["has_plans"]:
            return False
        last = self.context.messages.placed().values_list("topic", flat=True).last()
        return last == Message.Topic.REPORT


def _every_call(context_id: UUID, revision: int) -> QuerySet[ToolCall]:
    standing = ToolCall.objects.filter(run__context=context_id, rewound_by=None)
    found = standing.filter(created_revision__lte=revision)
    origin = {"step_number": F("context__step__number"), "agent_title": F("context__title")}
    return found.annotate(**origin).order_by("id")


def _calls(context: Context, cursor: int) -> list[ToolCall]:
    """Those that are running or changed after the cursor, but of new ones enough for a page."""
    calls = _newest_calls(context.pk, context.revision, cursor)[::-1]
    if len(calls) > paging.SIZE:
        changed = Q(created_revision__lte=cursor, revision__gt=cursor) | _STARTED
        calls[:0] = _every_call(context.pk, context.revision).filter(changed, pk__lt=calls[0].pk)
    return calls


@Prepared
def _newest_calls(context_id: UUID, revision: int, cursor: int) -> QuerySet[ToolCall]:
    found = _every_call(context_id, revision).filter(Q(revision__gt=cursor) | _STARTED)
    return found.reverse()[: paging.SIZE + 1]


def _messages(context: Context, cursor: int) -> dict[str, Page[Message]]:
    """Return the new rows of each list. One query does for all, unless much has happened."""
    unseen = _newest_messages(context.pk, context.revision, cursor)[::-1]
    if len(unseen) <= paging.SIZE:
        return dict.fromkeys(paging.MESSAGE_LISTS, Page(unseen))
    placed = paging.messages_of(context.pk, context.revision).placed().filter(revision__gt=cursor)
    return {
        name: Page(paging.newest(placed.filter(drawn)))
        for name, drawn in paging.MESSAGE_LISTS.items()
    }


@Prepared
def _newest_messages(context_id: UUID, revision: int, cursor: int) -> QuerySet[Message]:
    found = paging.messages_of(context_id, revision).placed().filter(revision__gt=cursor)
    return found.reverse()[: paging.SIZE + 1]


def _pinned(
    context: Context, thread: Page[Message], plans: list[PlanCard], questions: list[Question]
) -> list[Message]:
    """Return the cards that are still in use, but older than the page of messages."""
    if not thread.has_earlier:
        return []
    ids = {card.plan.card_id for card in plans} | {question.card_id for question in questions}
    ids -= {message.pk for message in thread.rows}
    return list(context.messages.defer("blocks_json").placed().filter(pk__in=ids))


def cursor_from(text: str) -> int:
    return int(text[:18]) if text.isdecimal() else 0


def read(user: User, context_id: UUID, cursor: int = 0) -> Context:
    """Like `access.context`, with the annotations that an Update and its templates need."""
    if not (context := _annotated.first(user.pk, context_id, cursor, allowances.this_month())):
        raise Missing("There is no such conversation.")
    context.owner = user
    return context


@Prepared
def _annotated(user_id: int, context_id: UUID, cursor: int, month: date) -> QuerySet[Context]:
    """The `has_` flags spare an update the queries for what a conversation doesn't have."""
    this, is_new = OuterRef("pk"), Q(revision__gt=cursor)
    runs = Run.objects.of_agent().filter(context=context_id, rewound_by=None)
    latest = runs.order_by("-id").values("id")[:1]
    questions, plans = Question.objects.filter(run__context=this), Plan.objects.filter(context=this)
    calls = ToolCall.objects.filter(
        run__context=this, created_revision__lte=OuterRef("revision"), rewound_by=None
    )
    changes = Change.objects.filter(run__context=this).order_by("-revision")
    found = status.with_status(Context.objects.owned_by(user_id).filter(pk=context_id)).annotate(
        latest_run=FilteredRelation("runs", condition=Q(runs__id=Subquery(latest))),
        has_queued=Exists(Message.objects.queued().filter(context=this)),
        has_questions=Exists(questions),
        has_live_questions=Exists(questions.filter(is_new | Q(status=Question.Status.OPEN))),
        has_plans=Exists(plans),
        has_live_plans=Exists(plans.filter(is_new | Q(status=Plan.Status.RUNNING))),
        call_count=Subquery(calls.order_by().values(count=Func("pk", function="COUNT"))),
        # The page fetches its Changes tab again when this moves.
        files_revision=Subquery(changes.values("revision")[:1]),
        last_rewind=Subquery(Rewind.objects.filter(context=this).reverse().values("revision")[:1]),
        proposed_in=Subquery(delivering.proposals(context_id).values("run")[:1]),
        pull_request_id=Subquery(PullRequest.objects.filter(context=this).values("pk")[:1]),
        owner_spent=Subquery(Spend.objects.filter(user=user_id, month=month).values("usd")),
    )
    return found.select_related("latest_run", "project", "set_up")  # type: ignore[misc]


def since(
    cursor: int, user: User, context_id: UUID, shown: dict[str, str], *, force: bool
) -> tuple[Update, str] | None:
    """Return the update and its HTML, or None if nothing has changed and it isn't forced.

    `shown` has the HTML of each of the `PARTS` as this browser last got it, and is kept up to date.
    """
    with snapshot(), timezone.override(user.zone):
        context = read(user, context_id, cursor)
        if context.revision == cursor and not force:
            return None
        # A rewind takes rows away, and a restore brings back old ones, so the lists start afresh.
        if is_afresh := cursor < (vars(context)["last_rewind"] or 0):
            context, cursor = read(user, context_id), 0
        update = Update(cursor, context)
        values = template.Context({"update": update, "context": context})
        load = template.Engine.get_default().get_template
        html: list[str] = [load("rewinds/afresh.html").render(values)] if is_afresh else []
        html.append(load("chat/update.html").render(values))
        for target, name in PARTS.items():
            if (part := load(name).render(values)) != shown.get(target):
                shown[target] = part
                html.append(_MORPH.format(target.format(context.pk), part))
        return update, "".join(html)
