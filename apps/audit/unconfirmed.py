"""Records for what may have left the server just before it crashed, such as a push."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings

from apps.audit import trail
from apps.contexts.models import Context
from apps.workspaces import intents

_INTENT = "unconfirmed"


@contextmanager
def if_cut_off(action: trail.Action, context: Context, subject: str) -> Iterator[None]:
    """If the process dies in this block, `recover` records the owner's action as not confirmed."""
    failure = None
    with intents.recording(settings.AGENTCHAT_DATA_DIR, _INTENT) as note:
        note({"action": action, "context": str(context.pk), "subject": subject})
        try:
            yield
        except Exception as error:  # The caller is still here, and knows more.
            failure = error
    if failure:
        raise failure


def record(action: trail.Action, context: Context, subject: str, details: str = "") -> None:
    trail.record(context.owner, action, context, f"Not confirmed: {subject}", details)


def recover() -> None:
    intents.recover(settings.AGENTCHAT_DATA_DIR, _INTENT, _record_noted)


def _record_noted(intent: intents.Facts) -> None:
    if context := Context.objects.filter(pk=intent["context"]).first():
        record(trail.Action(intent["action"]), context, intent["subject"])
