"""Where a conversation is cut, and which of its rows come after the cut."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from posixpath import normpath

from django.db.models import Q, QuerySet

from apps.changes.models import Change
from apps.contexts.models import Context, Message, MessageQuerySet, Prefix, Rewind, Upload
from apps.plans.models import Plan, Start
from apps.runs.models import Run, ToolCall


@dataclass(frozen=True)
class Cut:
    """Its querysets hold the rows that come after it, and that no other rewind has taken."""

    context: Context
    after: Message | None
    """The last message that stays."""
    since: int
    """What a person did to the files from this revision on is taken back too."""
    spared: Sequence[int] = ()
    """The ids of later uploads that stay, as they are a message's attachments."""

    @property
    def revision(self) -> int:
        return self.after.revision if self.after else 0

    @property
    def kept(self) -> MessageQuerySet:
        return self.context.messages.placed().filter(_up_to(self.after))

    @property
    def messages(self) -> MessageQuerySet:
        return self.context.messages.placed().exclude(_up_to(self.after))

    @property
    def requests(self) -> MessageQuerySet:
        """The user's own messages, without their answers to cards."""
        return self.messages.filter(speaker=Message.Speaker.USER, raw_text="")

    @property
    def all_messages(self) -> MessageQuerySet:
        """With those of sub-agents."""
        theirs = Q(context__in=self.context.children.all(), revision__gt=self.revision)
        return Message.objects.standing().filter(
            Q(context=self.context) & ~_up_to(self.after) | theirs
        )

    @property
    def prefixes(self) -> QuerySet[Prefix]:
        """Going back to the last reply's prefix keeps its thinking, and the prompt cache."""
        last = self.kept.exclude(prefix=None).values_list("prefix", flat=True).last()
        return self.context.prefixes.filter(rewound_by=None, pk__gt=last or 0)

    @property
    def calls(self) -> QuerySet[ToolCall]:
        standing = ToolCall.objects.filter(run__context=self.context, rewound_by=None)
        return standing.filter(created_revision__gt=self.revision)

    @property
    def runs(self) -> QuerySet[Run]:
        """With one that the cut goes through, since its outcome no longer holds."""
        later = Q(created_at__gt=self.time) | Q(tool_calls__in=self.calls)
        if self.began_at:
            later |= Q(finished_at__gte=self.began_at)
        ids = self.context.runs.of_agent().filter(later, rewound_by=None).values("pk")
        return Run.objects.filter(pk__in=ids)

    @property
    def plans(self) -> QuerySet[Plan]:
        return self.context.plans.filter(card__in=self.messages).order_by("card_id")

    @property
    def starts(self) -> QuerySet[Start]:
        return _starts(self.context).filter(revision__gt=self.revision)

    @property
    def changes(self) -> QuerySet[Change]:
        # An out-of-scope change belongs to the run in which it was allowed, whenever its call was.
        later = Q(calls__in=self.calls) | Q(run__created_at__gt=self.time, stray=Change.Stray.KEPT)
        later |= Q(pk__in=self.edits)
        ids = Change.objects.filter(later, run__context=self.context, rewound_by=None).values("pk")
        return Change.objects.filter(pk__in=ids)

    @property
    def edits(self) -> QuerySet[Change]:
        """The user's own, in Files. They go by time, since an Undo moves a change's revision."""
        own = Change.objects.made_in(self.context).filter(run__is_edit=True)
        ever = Message.objects.filter(context=self.context, revision__gte=self.since)
        return own.filter(run__created_at__gt=ever.order_by("revision").values("created_at")[:1])

    @property
    def uploads(self) -> QuerySet[Upload]:
        """With deletions, and without those whose earlier version was not stored."""
        later = self.context.uploads.filter(revision__gte=self.since)
        return later.exclude(deltas_json="").exclude(pk__in=self.spared).order_by("pk")

    @cached_property
    def toggled(self) -> list[Change]:
        """The earlier changes that have been undone or redone since.

        If Resume has run an undone call again, its first change has to stay undone.
        """
        earlier = Change.objects.made_in(self.context).exclude(pk__in=self.changes)
        moved = earlier.exclude(status=Change.Status.MADE).exclude(calls__is_void=True)
        return [each for each in moved.filter(revision__gte=self.since) if self.toggles(each)]

    def toggles(self, change: Change) -> list[int]:
        """Return the revisions of its Undos and Redos since the cut."""
        # Earlier releases kept only the last one.
        return [each for each in change.toggled or [change.revision] if each >= self.since]

    def was_undone(self, change: Change) -> bool:
        return (change.status == Change.Status.UNDONE) == (len(self.toggles(change)) % 2 == 0)

    @cached_property
    def began_at(self) -> datetime | None:
        """When the first message after the cut was made."""
        return self.messages.values_list("created_at", flat=True).first()

    @property
    def time(self) -> datetime:
        """When the last message that stays was made."""
        return self.after.created_at if self.after else self.context.created_at


def before(context: Context, message: Message, attachments: Sequence[str] = ()) -> Cut:
    """Cut before a message or, if it came in the middle of a round or a plan, before that began.

    Otherwise the model would be left with a call that has no result, or a plan half done.
    `attachments` are those of the message that is to take this one's place.
    """
    messages = context.messages.placed()
    after = messages.last() if message.queued else _previous(messages, message)
    while after and (began := _under_way(context, after, message)):
        after = messages.filter(revision__lt=began).last()
    first = messages.exclude(_up_to(after)).first() or message
    own, new = ({normpath(path) for path in each} for each in (message.attachments, attachments))
    is_attached = Q(path__in=own, created_at__lt=message.created_at) | Q(path__in=new - own)
    spared = context.uploads.filter(is_attached, revision__gte=first.revision)
    return Cut(context, after, first.revision, list(spared.values_list("pk", flat=True)))


def of(context: Context, rewind: Rewind) -> Cut:
    """Cut where a rewind did. What stands there now may be older than what it set aside."""
    first = context.messages.placed().exclude(_up_to(rewind.after)).first()
    return Cut(context, rewind.after, min(rewind.since, first.revision) if first else rewind.since)


def _under_way(context: Context, last: Message, edited: Message) -> int:
    """Return the revision at which something began that `last` leaves unfinished, or 0."""
    kept = context.messages.placed().filter(_up_to(last))
    rounds = kept.filter(type__in=[Message.Type.TOOL_CALL, Message.Type.TOOL_RESULT])
    if (call := rounds.last()) and call.type == Message.Type.TOOL_CALL:
        return call.revision
    if start := _starts(context).filter(revision__lte=last.revision).last():
        has_ended = start.plan.finished_at and start.plan.finished_at < edited.created_at
        reports = kept.filter(topic=Message.Topic.REPORT, revision__gte=start.revision)
        if not (has_ended or reports.exists()):
            return start.revision
    if last.type == Message.Type.QUESTION:
        return last.revision
    continued = kept.filter(continuation__revision__gt=last.revision).first()
    return continued.revision if continued else 0


def _starts(context: Context) -> QuerySet[Start]:
    return Start.objects.filter(plan__context=context, rewound_by=None)


def _previous(messages: MessageQuerySet, message: Message) -> Message | None:
    return messages.filter(_up_to(message)).exclude(pk=message.pk).last()


def _up_to(last: Message | None) -> Q:
    if not last:
        return Q(pk__in=[])
    return Q(revision__lt=last.revision) | Q(revision=last.revision, pk__lte=last.pk)
