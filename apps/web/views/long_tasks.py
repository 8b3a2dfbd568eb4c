"""What a conversation's page leaves out until it is asked, and summaries by hand."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST

from apps.contexts import access, continued
from apps.errors import Missing
from apps.runs.services import requests
from apps.web.chat import spending, subagents
from apps.web.http import Request, done


@require_GET
@never_cache
def transcript(request: Request, context_id: UUID, child_id: UUID) -> HttpResponse:
    context = access.context(request.user, context_id)
    agent = subagents.find(context, child_id)
    values = {
        "context": context,
        "agent": agent,
        "entries": subagents.transcript(agent.context),
        "cost": spending.cost(agent.context.model_calls.all()),
    }
    return render(request, "subagents/transcript.html", values)


@require_GET
def notes(request: Request, context_id: UUID, message_id: int) -> HttpResponse:
    context = access.context(request.user, context_id)
    last = context.messages.filter(pk=message_id).first()
    if not (last and (message := continued.whole(last)).hidden):
        raise Missing("There is no such message with hidden notes.")
    return render(request, "chat/revealed.html", {"message": message})


@require_GET
def row_of_notes(request: Request, context_id: UUID, first: int, last: int) -> HttpResponse:
    """The replies that one "N notes hidden" row stands for."""
    context = access.context(request.user, context_id)
    found = context.messages.filter(pk__range=(first, last)).exclude(hidden=[])
    replies = found.defer("blocks_json").order_by("pk")
    return render(request, "chat/notes.html", {"replies": replies})


@require_POST
def summarise(request: Request, context_id: UUID) -> HttpResponse:
    requests.summarise(access.context(request.user, context_id))
    return done()


urlpatterns = [
    path("agents/<uuid:child_id>/", transcript, name="transcript"),
    path("messages/<int:message_id>/notes/", notes, name="notes"),
    path("notes/<int:first>/<int:last>/", row_of_notes, name="row_of_notes"),
    path("summarise/", summarise, name="summarise"),
]
