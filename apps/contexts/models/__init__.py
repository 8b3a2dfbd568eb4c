"""Conversations, their messages and their journal."""

from apps.contexts.models.contexts import (
    Autonomy,
    Context,
    ContextQuerySet,
    Copy,
    Json,
    Readiness,
    Role,
    is_url,
    to_wire,
)
from apps.contexts.models.entries import Entry
from apps.contexts.models.messages import Message, MessageQuerySet, Prefix
from apps.contexts.models.rewinds import Rewind, Rewindable, StandingManager
from apps.contexts.models.uploads import Upload

__all__ = [
    "Autonomy",
    "Context",
    "ContextQuerySet",
    "Copy",
    "Entry",
    "Json",
    "Message",
    "MessageQuerySet",
    "Prefix",
    "Readiness",
    "Rewind",
    "Rewindable",
    "Role",
    "StandingManager",
    "Upload",
    "is_url",
    "to_wire",
]
