"""Invitations, updates and cancellations (iTIP, RFC 5546), as e-mail (iMIP, RFC 6047).

Only an event's organiser may change it and write to its attendees.
"""

from collections import defaultdict
from copy import deepcopy
from email.utils import parseaddr

from django.conf import settings
from django.core.mail import EmailMultiAlternatives
from django.utils.crypto import salted_hmac
from icalendar import Calendar, Event

from apps.accounts.models import User
from apps.calendars import edits, ical, mail, results
from apps.calendars.values import MAX_ATTENDEES, Occurrence
from apps.errors import Refusal

_MARK = "X-AGENTCHAT-ORGANIZER"


def send(
    user: User,
    shown: Occurrence,
    calendar: Calendar,
    before: list[Event],
    after: list[Event],
    sequence: int,
) -> list[str]:
    """E-mail every attendee in `before` or `after`, and return a note on each outcome."""
    old, new = _by_attendee(before), _by_attendee(after)
    letters = []
    for key, (address, events) in (old | new).items():
        kind = "Cancellation" if key not in new else "Update" if key in old else "Invitation"
        if key not in new:
            events = _cancelled(events, address, sequence, for_all=not after)
        for event in (events := deepcopy(events)):
            _prepare(event, user)
            _name_sender(event)
        message = ical.document([*calendar.timezones, *events])
        message.add("METHOD", "REQUEST" if key in new else "CANCEL")
        letters.append((kind, _letter(user, address, kind, shown, message)))
    return _deliver(letters)


def _deliver(letters: list[tuple[str, EmailMultiAlternatives]]) -> list[str]:
    """Send each kind of letter to its one recipient. Return a sentence for each outcome."""
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    failures = mail.send([letter for _, letter in letters]) if letters else []
    for (kind, letter), failure in zip(letters, failures, strict=True):
        groups[kind, failure] += letter.to
    # Failures come first, so that they survive if a long result is cut.
    in_order = sorted(groups, key=lambda group: not group[1])
    return [results.mailing(kind, groups[kind, failure], failure) for kind, failure in in_order]


def _by_attendee(events: list[Event]) -> dict[str, tuple[str, list[Event]]]:
    """Someone who is invited to one occurrence learns nothing of the others."""
    found: dict[str, tuple[str, list[Event]]] = {}
    for event in events:
        for key, address in {a.casefold(): a for a in ical.attendees(event)}.items():
            found.setdefault(key, (address, []))[1].append(event)
    return found


def _cancelled(events: list[Event], address: str, sequence: int, for_all: bool) -> list[Event]:
    events = deepcopy([event for event in events if "RECURRENCE-ID" not in event] or events)
    for event in events:
        edits.stamp(event, sequence)
        event.pop("STATUS", None)
        if for_all:
            event.add("STATUS", "CANCELLED")
        else:
            # With a status, or with other attendees, it would call off the whole meeting.
            event["ATTENDEE"] = edits.person(address)
    return events


def _prepare(event: Event, user: User) -> None:
    """Leave out what is for the user's own calendar: their alarms, and notes to its server."""
    name_organizer(event, user)
    event.subcomponents = []
    for person in (*ical.every(event, "ATTENDEE"), *ical.every(event, "ORGANIZER")):
        for name in ("SCHEDULE-AGENT", "SCHEDULE-STATUS"):
            person.params.pop(name, None)


def _name_sender(event: Event) -> None:
    """Calendar apps distrust a message that is from neither the organiser nor its SENT-BY."""
    sender = parseaddr(settings.DEFAULT_FROM_EMAIL)[1]
    for organizer in ical.every(event, "ORGANIZER"):
        organizer.params.pop("SENT-BY", None)
        if ical.address(organizer).casefold() != sender.casefold():
            organizer.params["SENT-BY"] = f"mailto:{sender}"


def _letter(
    user: User, address: str, kind: str, shown: Occurrence, message: Calendar
) -> EmailMultiAlternatives:
    lines = [f"{kind} from {_name(user)}", "", shown.title, shown.when]
    if shown.repeats:
        series = any("RECURRENCE-ID" not in event for event in message.events)
        lines.append(f"This is for {'every' if series else 'only this'} occurrence.")
    letter = EmailMultiAlternatives(
        subject=f"{kind}: {shown.title}",
        body="\n".join(lines) + "\n",
        from_email=settings.DEFAULT_FROM_EMAIL,
        to=[address],
        reply_to=[user.email] if user.email else None,
    )
    letter.attach_alternative(ical.write(message), f"text/calendar; method={message['METHOD']}")
    return letter


def name_organizer(event: Event, user: User) -> None:
    """Name the user as the organiser of a meeting that has none. Replies go to that address."""
    if "ATTENDEE" in event and "ORGANIZER" not in event:
        address = user.email or parseaddr(settings.DEFAULT_FROM_EMAIL)[1]
        event.add("ORGANIZER", edits.person(address, CN=_name(user)))
        event.add(_MARK, _mark(event, user))


def _name(user: User) -> str:
    return "".join(c if c.isprintable() and c != '"' else " " for c in user.display_name)


def own_addresses(user: User, known_as: list[str]) -> set[str]:
    """Return the user's own addresses, with those that their calendar server knows."""
    return {address.casefold() for address in (user.email, *known_as) if address}


def is_organizer(event: Event, user: User, known_as: list[str]) -> bool:
    if "ORGANIZER" not in event:
        return True
    is_marked = event.get(_MARK) == _mark(event, user)
    return is_marked or ical.address(event["ORGANIZER"]).casefold() in own_addresses(user, known_as)


def check_may_change(event: Event, user: User, known_as: list[str]) -> None:
    if not is_organizer(event, user, known_as):
        raise Refusal(
            f"Only its organiser, {ical.address(event['ORGANIZER']) or 'someone else'}, can change "
            "this event. If that is the user, an administrator can make it their e-mail address."
        )
    if len(ical.attendees(event)) > MAX_ATTENDEES:
        raise Refusal(
            f"This event has more than {MAX_ATTENDEES} attendees, which is too many to e-mail. "
            "Ask the user to change it in their calendar app."
        )


def _mark(event: Event, user: User) -> str:
    """The address alone won't do: it can change, and users who have none share the sender's."""
    return salted_hmac(_MARK, f"{user.pk} {event.uid}", algorithm="sha256").hexdigest()[:24]
