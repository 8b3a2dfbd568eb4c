"""The text of the calendar tools' results, and reading it back for reports and cards.

A write's result has the event on its first line, then one note on each line, then the id. A title
stays on the first line and an id comes last, so neither can pass for a note or hide one.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC

from apps.calendars.values import Change, Occurrence, is_past

PAST = "That time is in the past."
REPEATED = "An earlier attempt made it, so nothing was added and no e-mail was sent now."
NOT_ORGANIZER = "Someone else organises it, so it goes on, and agentchat has told nobody."
IN_DOUBT = "The change may have been made: fetch the events to see. No e-mail was sent."

_STATUSES = {
    "declined": "declined by the user, so the time is free",
    "free": "marked as free, so it doesn't block the time",
}

# The title runs to the last closing quote, since a time has none.
_HEAD = re.compile(r"([A-Za-z ]+) “(.*)”: (.*)\.")
_SENT = re.compile(r"(Invitation|Update|Cancellation) sent to (.*)\.")
_UNSENT = re.compile(r"No (invitation|update|cancellation) was sent to (.*)")


@dataclass(frozen=True)
class Summary:
    """What tells a person which event is meant."""

    title: str
    when: str
    attendees: list[str]


@dataclass(frozen=True)
class Mailing:
    note: str
    kind: str
    addresses: list[str]
    went: bool


@dataclass(frozen=True)
class Written:
    """The result of creating, changing or cancelling an event."""

    verb: str
    title: str
    when: str
    notes: list[str]
    id: str

    @property
    def is_removal(self) -> bool:
        return self.verb.startswith(("Cancelled", "Removed"))

    @property
    def changed_nothing(self) -> bool:
        return self.verb.startswith(("Already", "Nothing"))

    @property
    def mailings(self) -> Iterator[Mailing]:
        for note in self.notes:
            if sent := _SENT.fullmatch(note):
                yield Mailing(note, sent[1].lower(), sent[2].split(", "), went=True)
            elif unsent := _UNSENT.fullmatch(note):
                addresses = unsent[2].rsplit(": ", 1)[0].split(", ")
                yield Mailing(note, unsent[1], addresses, went=False)

    @property
    def summary(self) -> Summary:
        """Every attendee is written to, so the notes list them all."""
        to_attendees = (m for m in self.mailings if self.is_removal or m.kind != "cancellation")
        return Summary(self.title, self.when, [a for m in to_attendees for a in m.addresses])


def mailing(kind: str, addresses: list[str], failure: str) -> str:
    if failure:
        return f"No {kind.lower()} was sent to {', '.join(addresses)}: {failure}."
    return f"{kind} sent to {', '.join(addresses)}."


def written(verb: str, event: Occurrence, notes: list[str], change: Change | None = None) -> str:
    if change and change.start and is_past(event.start, event.start.tzinfo or UTC):
        notes = [PAST, *notes]
    lines = [f"{verb} “{event.title}”: {event.when}.", *notes]
    return "\n".join([*(" ".join(line.split()) for line in lines), f"id: {event.id}"])


def read_written(result: str) -> Written | None:
    body, _, event_id = result.partition("\nid: ")
    first, *notes = body.split("\n")
    head = _HEAD.fullmatch(first)
    return Written(head[1], head[2], head[3], notes, event_id) if head else None


def listed(event: Occurrence) -> str:
    """JSON, so that what others wrote in an event can't pass for another event."""
    fields = {"id": event.id, "title": event.title, "when": event.when, "repeats": event.repeats}
    fields |= {"location": event.location, "attendees": event.attendees}
    fields["status"] = _STATUSES.get(event.status)
    return json.dumps({name: value for name, value in fields.items() if value}, ensure_ascii=False)


def read_listed(result: str, event_id: str) -> Summary | None:
    for line in result.split("\n"):
        try:
            fields = json.loads(line)
        except ValueError:
            continue  # It is a heading, or a line that was cut to fit.
        if isinstance(fields, dict) and fields.get("id") == event_id:
            return Summary(fields["title"], fields["when"], fields.get("attendees", []))
    return None
