"""The reply that is being written, kept so that a reload or a Stop doesn't lose it."""

from typing import TypedDict

from apps.runs.leases import Lease


class Written(TypedDict):
    """The fields of a Message that hold a reply's text."""

    text: str
    raw_text: str
    hidden: list[str]
    spans: list[list[int]]
    thinking: str
    continues_id: int | None


def begin(lease: Lease, revision: int, continues_id: int | None = None) -> None:
    draft = {"continues_id": continues_id} if continues_id else {}
    lease.update(draft_revision=revision, draft=draft)


def save(lease: Lease, written: Written, *, show: bool) -> None:
    """Store the draft. Pages get its text as frames; `show` redraws them too, as thinking needs."""
    if show:
        with lease.changing():
            lease.update(draft=written, note="")
    else:
        lease.update(draft=written)


def clear(lease: Lease, note: str = "") -> None:
    lease.update(draft_revision=None, draft={}, note=note)


def discard(lease: Lease, note: str) -> None:
    """Take the draft off the page, and say why there is a wait."""
    with lease.changing():
        clear(lease, note)
