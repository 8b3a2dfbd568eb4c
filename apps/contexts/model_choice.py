"""A conversation's own model and effort, from the operator's lists."""

from typing import NamedTuple

from django.conf import settings

from apps.contexts import journal
from apps.contexts.models import Context
from apps.contexts.revisions import changing
from apps.errors import Refusal

DEFAULT = "default"


class Choice(NamedTuple):
    """None leaves a part as it is, and "" gives it the server's default."""

    model: str | None = None
    effort: str | None = None


def checked(model: str | None = None, effort: str | None = None) -> Choice:
    return Choice(
        _listed("model", model, settings.AGENTCHAT_MODELS),
        _listed("effort", effort, settings.AGENTCHAT_EFFORTS),
    )


def _listed(noun: str, given: str | None, offered: list[str]) -> str | None:
    if given is None or given in offered:
        return given
    if given in ("", DEFAULT):
        return ""
    raise Refusal(
        f"This server doesn't offer the {noun} “{given[:100]}”. "
        f"Choose one of: {', '.join([DEFAULT, *offered])}."
    )


def change(context: Context, choice: Choice) -> None:
    """A run in progress goes by it from its next model call."""
    if choice != Choice():
        with changing(context.pk) as revision:
            store(context, choice, revision)


def store(context: Context, choice: Choice, revision: int) -> None:
    """Call this in a transaction."""
    if given := {name: value for name, value in choice._asdict().items() if value is not None}:
        journal.note(context.pk, revision, journal.Kind.SET_MODEL, **given)
        vars(context).update(given)
        context.save(update_fields=given)
