"""What travels on the channel layer. Losing any of it costs time, never data."""

from typing import Any, Literal, TypedDict
from uuid import UUID

from channels.layers import BaseChannelLayer, get_channel_layer

_USER = "user."
SET_UPS_GROUP = "set-ups"


class Frame(TypedDict):
    """A piece of the reply that is being written."""

    type: Literal["frame"]
    draft: int
    """The revision at which this attempt at a reply began."""
    offset: int
    text: str
    saved: bool
    """Whether the database holds the draft up to `offset`, so that a gap can be filled from it."""


def layer() -> BaseChannelLayer:
    found = get_channel_layer()
    assert found, "CHANNEL_LAYERS is set in the settings"
    return found


def context_group(context_id: UUID) -> str:
    return f"context.{context_id}"


def run_group(run_id: int) -> str:
    return f"run.{run_id}"


def user_group(user_id: int) -> str:
    return f"{_USER}{user_id}"


def reminder(group: str) -> dict[str, Any]:
    """The message on which a group's members read the database again."""
    return {"type": "alerted" if group.startswith(_USER) else "changed"}


async def send_frame(context_id: UUID, frame: Frame) -> None:
    await layer().group_send(context_group(context_id), dict(frame))


async def send_nudge(run_id: int) -> None:
    """Tell whoever holds the run's lease to look at its row."""
    await layer().group_send(group := run_group(run_id), reminder(group))
