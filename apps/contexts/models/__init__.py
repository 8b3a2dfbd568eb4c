from .contexts import MAX_QUERY, MAX_QUERY_WORDS, Autonomy, Context, ContextQuerySet, Role, Upload
from .entries import Entry
from .messages import Message, MessageQuerySet, Prefix
from .wire import Json, to_wire

__all__ = [
    "MAX_QUERY",
    "MAX_QUERY_WORDS",
    "Autonomy",
    "Context",
    "ContextQuerySet",
    "Entry",
    "Json",
    "Message",
    "MessageQuerySet",
    "Prefix",
    "Role",
    "Upload",
    "to_wire",
]
