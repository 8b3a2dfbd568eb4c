"""The page of a list that comes before a row which a browser has."""

from dataclasses import replace

from django.core.exceptions import ObjectDoesNotExist, ValidationError
from django.db.models import Q

from apps.contexts.models import Context
from apps.errors import Missing
from apps.web.chat import cards, paging, subagents
from apps.web.chat.paging import Page
from apps.web.chat.updates import Update, calls_of

TEMPLATES = {
    "messages": "chat/thread.html",
    "thoughts": "activity/thoughts.html",
    "narration": "activity/narration.html",
    "calls": "activity/calls.html",
    "agents": "subagents/list.html",
}


def before(context: Context, name: str, row_id: str) -> Update:
    """Return an update whose list of that name is the earlier page."""
    if name not in TEMPLATES:
        raise Missing(f"There is no such list. There are: {', '.join(TEMPLATES)}.")
    now = Update.since(context.revision, context)
    try:
        if name == "calls":
            every = calls_of(context.pk, context.revision)
            calls = paging.newest(every.filter(pk__lt=every.get(pk=row_id).pk))
            return replace(now, new_calls=Page(calls))
        if name == "agents":
            agents = subagents.before(context, row_id, now.started, now.askers)
            return replace(now, new_agents=Page(agents))
        return _messages(now, name, row_id)
    except (ObjectDoesNotExist, ValidationError, ValueError):
        raise Missing("That row is not in this conversation.") from None


def _messages(now: Update, name: str, row_id: str) -> Update:
    placed = paging.messages_of(now.context.pk, now.context.revision).placed()
    last = placed.get(pk=row_id)
    older = placed.filter(Q(revision__lt=last.revision) | Q(pk__lt=last.pk))
    older = older.filter(paging.MESSAGE_LISTS[name], revision__lte=last.revision)
    page = Page(paging.newest(older))
    shown = Q(card__in=page.rows)
    return replace(
        now,
        lists={name: page},
        plans=cards.plans(now.context, 0, now.started, now.askers, instead=shown),
        questions=cards.questions(now.context, 0, instead=shown),
    )
