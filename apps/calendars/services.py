"""Reading and changing a user's calendar. These may use the network: call none in a transaction.

A change returns its report, in the form that `results` describes.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from datetime import datetime, tzinfo

from django.utils.crypto import salted_hmac
from icalendar import Calendar, Event

from apps.accounts.models import User
from apps.calendars import accounts, edits, ical, invitations, results, stores
from apps.calendars.values import DAY, Change, Listing, Occurrence, elapsed
from apps.errors import Missing, Refusal


def between(user: User, start: datetime, end: datetime) -> Listing:
    with _store_of(user) as store:
        # A store can't know where the user's days begin.
        texts = store.texts((start - DAY, end + DAY))
    own = invitations.own_addresses(user, store.addresses)
    return ical.listing(texts, start, end, user.zone, own)


def built_in(user: User, event_id: str, zone: tzinfo) -> Occurrence | None:
    """Look an event up in the built-in calendar. This one uses only the database."""
    try:
        found = _find(stores.BuiltIn(user), event_id, series=False)
    except Refusal:
        return None
    return ical.occurrence(found.event, zone, bool(found.slot))


def export(user: User) -> str:
    with _store_of(user) as store:
        texts = store.texts()
    return ical.joined(texts) if isinstance(store, stores.BuiltIn) else ical.merged(texts)


def create(user: User, key: str, change: Change) -> str:
    """Add an event and invite its attendees. The same key again adds and sends nothing."""
    digest = salted_hmac("agentchat.event", f"{user.pk} {key}", algorithm="sha256").hexdigest()
    event = edits.new(f"{digest[:24]}@agentchat", change)
    edits.stamp(event, 0)
    invitations.name_organizer(event, user)
    calendar, shown = ical.document([event]), ical.occurrence(event, user.zone, False)
    with _store_of(user) as store:
        if store.get(event.uid):
            return results.written("Already created", shown, [results.REPEATED], change)
        store.add(event.uid, calendar)
    notes = invitations.send(user, shown, calendar, [], [event], 0)
    return results.written("Created", shown, notes, change)


def update(user: User, event_id: str, change: Change, *, series: bool, resend: bool) -> str:
    with _store_of(user) as store:
        found = _find(store, event_id, series)
        invitations.check_may_change(found.event, user, store.addresses)
        edits.check_editable(found.calendar)
        before, state = deepcopy(found.parts), found.state()
        if found.whole_series:
            edits.apply_to_series(found.calendar, found.event, change, user.zone)
        else:
            edits.apply(found.event, change, user.zone)
        shown = found.shown(user)
        if found.state() == state and not resend:
            return results.written("Nothing to change in", shown, [], change)
        if not found.whole_series:
            edits.keep_occurrence(found.calendar, found.event)
        for part in found.parts:
            edits.stamp(part, found.next_sequence)
            invitations.name_organizer(part, user)
        store.replace(found.stored, found.calendar)
    notes = invitations.send(user, shown, found.calendar, before, found.parts, found.next_sequence)
    return results.written(f"Updated{found.extent}", shown, notes, change)


def cancel(user: User, event_id: str, *, series: bool) -> str:
    """Remove the event or the occurrence. Only its organiser's attendees are told."""
    with _store_of(user) as store:
        found = _find(store, event_id, series)
        if own := invitations.is_organizer(found.event, user, store.addresses):
            invitations.check_may_change(found.event, user, store.addresses)
        shown, parts = found.shown(user), found.parts
        if one := found.slot and not series:
            edits.check_editable(found.calendar)
            edits.drop_occurrence(found.calendar, found.event)
            if own and (rule := edits.master(found.calendar)):
                edits.stamp(rule, found.next_sequence)
        if one and found.calendar.events:
            store.replace(found.stored, found.calendar, quietly=not own)
        else:
            store.remove(found.stored, quietly=not own)
    if not own:
        verb = f"Removed from the calendar{found.extent}"
        return results.written(verb, shown, [results.NOT_ORGANIZER])
    notes = invitations.send(user, shown, found.calendar, parts, [], found.next_sequence)
    return results.written(f"Cancelled{found.extent}", shown, notes)


@dataclass(frozen=True)
class _Found:
    stored: stores.Stored
    calendar: Calendar
    event: Event
    slot: str
    whole_series: bool
    next_sequence: int

    @property
    def parts(self) -> list[Event]:
        return self.calendar.events if self.whole_series else [self.event]

    @property
    def extent(self) -> str:
        if self.whole_series:
            return " every occurrence of"
        return " one occurrence of" if self.slot else ""

    def state(self) -> list[bytes]:
        return [part.to_ical() for part in self.parts]

    def shown(self, user: User) -> Occurrence:
        return ical.occurrence(self.event, user.zone, bool(self.slot))


def _find(store: stores.Store, event_id: str, series: bool) -> _Found:
    uid, slot = ical.split_id(event_id)
    if not (stored := store.get(uid)):
        raise Missing("There is no event with that id. Fetch the events for their ids.")
    try:
        calendar = Calendar.from_ical(stored.text)
        if ical.repeats(calendar) != bool(slot):
            raise Refusal(
                "That id doesn't name one occurrence, or the event no longer repeats. Fetch the "
                "events, and use an id exactly as it is listed."
            )
        event = edits.find_occurrence(calendar, slot) if slot else calendar.events[0]
        sequence = max(part.sequence for part in calendar.events) + 1
        if any(elapsed(part.start, part.end).days < 0 for part in calendar.events):
            raise ValueError("it ends before it starts")
    except ical.UNREADABLE:
        raise Refusal("That id, or its event, can't be read. Fetch the events again.") from None
    return _Found(stored, calendar, event, slot, series and bool(slot), sequence)


@contextmanager
def _store_of(user: User) -> Iterator[stores.Store]:
    if account := accounts.of(user):
        from apps.calendars import dav  # caldav is slow to import, and most users have no account

        with dav.opened(account) as store:
            yield store
    else:
        yield stores.BuiltIn(user)
