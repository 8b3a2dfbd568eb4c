"""What cards and reports say about calendar calls. Nothing here uses the network."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo

from django.db.models import Q

from apps.accounts.models import User
from apps.calendars import accounts, results
from apps.calendars.results import Summary
from apps.calendars.tools import CREATE, FETCH, UPDATE, when
from apps.calendars.values import is_past
from apps.errors import Refusal
from apps.runs.models import ToolCall

WRITING = (CREATE, UPDATE)
_RESULTS_SEARCHED = 20


@dataclass(frozen=True)
class Target:
    """The event that a call changes. It has no summary if it can't be found."""

    summary: Summary | None = None
    read_at: datetime | None = None
    """When the agent last saw it, if the calendar itself was not asked."""
    is_unread: bool = False
    """The calendar is on a CalDAV server, and no result has shown this id."""
    is_outcome: bool = False
    """The call has run, and this is what it reported."""


def target(user: User, event_id: str, zone: tzinfo) -> Target:
    """A card can't wait for a CalDAV server, so there the latest tool result stands in."""
    if not accounts.of(user):
        from apps.calendars import services

        event = services.built_in(user, event_id, zone)
        return Target(Summary(event.title, event.when, event.attendees) if event else None)
    in_json = json.dumps(event_id, ensure_ascii=False)
    mentions = ToolCall.objects.filter(
        Q(name=FETCH, result__contains=in_json) | Q(name__in=WRITING, result__endswith=event_id),
        context__owner=user,
        status=ToolCall.Status.DONE,
    )
    for call in mentions.order_by("-finished_at")[:_RESULTS_SEARCHED]:
        if call.name == FETCH:
            if summary := results.read_listed(call.result, event_id):
                return Target(summary, call.finished_at)
        elif (done := results.read_written(call.result)) and done.id == event_id:
            if done.is_removal:
                return Target()
            if not done.changed_nothing:
                return Target(done.summary, call.finished_at)
    return Target(is_unread=True)


def outcome(call: ToolCall) -> Target | None:
    """A call that has run names its own event, which may be gone from the calendar."""
    return Target(done.summary, is_outcome=True) if (done := _written(call)) else None


def _written(call: ToolCall) -> results.Written | None:
    return results.read_written(call.result) if call.status == ToolCall.Status.DONE else None


def starts_in_the_past(arguments: Mapping[str, object], zone: tzinfo) -> bool:
    try:
        start = when(str(arguments.get("startTime", "")), zone)
    except Refusal:
        return False
    if arguments.get("allDay") is True and isinstance(start, datetime):
        start = start.date()
    return is_past(start, zone)


def unsent(
    calls: Sequence[ToolCall], interrupted: Collection[int]
) -> Iterator[tuple[ToolCall, str]]:
    """Yield the call and a sentence, for each e-mail that these writes did not send.

    The calls are in order. `interrupted` has the ids of those that a crash cut off.
    """
    read = [_written(call) for call in calls]
    for number, (call, done) in enumerate(zip(calls, read, strict=True), 1):
        has_nobody = call.name == CREATE and not call.arguments.get("attendees")
        if has_nobody or call.status not in (ToolCall.Status.DONE, ToolCall.Status.FAILED):
            continue
        if call.status == ToolCall.Status.FAILED and call.result.endswith(results.IN_DOUBT):
            yield call, f"The calendar server broke off, so no e-mail was sent: {call}"
        elif (call.pk in interrupted and (not done or done.changed_nothing)) or (
            done and results.REPEATED in done.notes
        ):
            yield call, f"Interrupted, so its e-mails may not have been sent: {call}"
        elif done:
            later = [other for other in read[number:] if other and other.id == done.id]
            for note in _failures(done, later):
                yield call, f"{note} Event: “{done.title}”"


def _failures(done: results.Written, later: Sequence[results.Written]) -> Iterator[str]:
    if results.NOT_ORGANIZER in done.notes:
        yield "No cancellation was sent, because someone else organises the meeting."
    reached = {a for other in later for m in other.mailings if m.went for a in m.addresses}
    for mailing in done.mailings:
        if not mailing.went:
            made_good = reached.issuperset(mailing.addresses)
            yield f"{mailing.note} A later e-mail was sent." if made_good else mailing.note
