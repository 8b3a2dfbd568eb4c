"""A conversation's page, and what its user does there."""

import sys
from io import BytesIO
from uuid import UUID

from asgiref.sync import async_to_sync
from django.conf import settings
from django.core.exceptions import ObjectDoesNotExist, ValidationError
from django.http import HttpResponse, HttpResponseBase, JsonResponse, StreamingHttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import ensure_csrf_cookie
from django.views.decorators.http import require_GET, require_POST

from apps import tools
from apps.changes import uploads
from apps.changes.models import Change
from apps.contexts import access, continued, downloads
from apps.contexts.attachments import ATTACHMENTS_FOLDER
from apps.contexts.models import Message
from apps.errors import Missing, Refusal
from apps.plans.services import answers
from apps.runs.models import Question, ToolCall
from apps.runs.services import requests
from apps.text import clean
from apps.web import model_selects
from apps.web.chat import spending, subagents, updates
from apps.web.chat.updates import Update
from apps.web.http import Request, done, typed
from apps.web.modes import MODES
from apps.web.rendering import diffs
from apps.web.socket.draft import CLEAR, DraftView
from apps.workspaces import snapshots
from apps.workspaces.workspace import Workspace

_LISTS = {
    "messages": "chat/thread.html",
    "thoughts": "activity/thoughts.html",
    "narration": "activity/narration.html",
    "calls": "activity/calls.html",
    "agents": "subagents/list.html",
}


@require_GET
@never_cache
@ensure_csrf_cookie
def page(request: Request, context_id: UUID) -> HttpResponse:
    context = updates.read(request.user, context_id)
    values = {"update": Update(0, context), "upload_mb": settings.AGENTCHAT_UPLOAD_MB}
    values["model_selects"] = model_selects.of(context)
    return render(request, "chat/page.html", values | MODES | {"context": context})


@require_GET
@never_cache
def update(request: Request, context_id: UUID) -> HttpResponse:
    """What the socket would send, for a page that has lost it."""
    cursor = updates.cursor_from(request.GET.get("cursor", ""))
    if not (drawn := updates.since(cursor, request.user, context_id, {}, force=False)):
        return done()
    found, rows = drawn
    draft = DraftView(found.draft_id, context_id).add(0, found.draft_text, flush=True)
    return HttpResponse(rows + CLEAR + draft)


@require_GET
@never_cache
def earlier_rows(request: Request, context_id: UUID, name: str, row_id: str) -> HttpResponse:
    """The page of a list that comes before a row which the browser has."""
    context = updates.read(request.user, context_id)
    if name not in _LISTS:
        raise Missing(f"There is no such list. There are: {', '.join(_LISTS)}.")
    found = Update(context.revision, context)
    try:
        found.turn_back(name, row_id)
    except (ObjectDoesNotExist, ValidationError, ValueError):
        raise Missing("That row is not in this conversation.") from None
    return render(request, _LISTS[name], {"update": found, "context": context})


@require_POST
def send(request: Request, context_id: UUID) -> HttpResponse:
    context = access.context(request.user, context_id)
    key, files = clean(request.POST.get("client_key", ""))[:64], request.FILES.getlist("files")
    text = typed(request, "text")
    intent = Message.Intent.PLAN if request.POST.get("intent") == Message.Intent.PLAN else ""
    if not requests.already_sent(context, key):
        requests.check_text(text, may_be_empty=bool(files))
        with uploads.saving(context, ATTACHMENTS_FOLDER, files) as paths:
            requests.send(context, text, attachments=paths, client_key=key, intent=intent)
    return done()


@require_GET
@never_cache
def sent(request: Request, context_id: UUID) -> HttpResponse:
    """Whether a message has arrived, for a page that got no answer when it sent it."""
    context, key = access.context(request.user, context_id), clean(request.GET.get("key", ""))
    return JsonResponse({"received": bool(requests.already_sent(context, key))})


@require_GET
@never_cache
def whole_diff(request: Request, context_id: UUID, question_id: UUID) -> HttpResponseBase:
    """All that a card asks about, as plain text or as a patch."""
    context = access.context(request.user, context_id)
    if not (question := Question.objects.shown_in(context).filter(pk=question_id).first()):
        raise Missing("There is no such question in this conversation.")
    text, held = question.diff, None
    if question.about == Question.About.STRAYS and question.status == Question.Status.OPEN:
        held = Change.objects.undecided().filter(calls=question.call_id).first()
    if held and "patch" in request.GET:
        patch = snapshots.patch(context.workspace, held.deltas)
        return downloads.response(BytesIO(patch), "changes.patch")
    if held:  # the card's own copy leaves out long files, and the middle of a long diff
        files = snapshots.describe(
            context.workspace, held.deltas, max_lines=sys.maxsize, max_files=sys.maxsize
        )
        text = "".join(file.annotated for file in files)
    elif question.status == Question.Status.OPEN and diffs.parse(text).is_cut:
        text = _preview(question.call, context.workspace) or text
    values = {"context": context, "question": question, "text": text, "has_patch": bool(held)}
    return render(request, "questions/whole_diff.html", values)


def _preview(call: ToolCall | None, workspace: Workspace) -> str:
    """Return the diff that a call would make now, or "" if there is none."""
    if not (call and (tool := tools.TOOLS.get(call.name))):
        return ""
    preview = async_to_sync(tools.preview)(tool, call.arguments, workspace)
    return "" if preview.is_error else preview.text


@require_POST
def answer(request: Request, context_id: UUID, question_id: UUID) -> HttpResponse:
    context = access.context(request.user, context_id)
    prefix = typed(request, "prefix") if "allow_prefix" in request.POST else None
    text = typed(request, "allow_prefix") or typed(request, "option") or typed(request, "custom")
    if not text.strip():
        raise Refusal("There is no answer yet. Choose or write one first.")
    addition = answers.addition(context, question_id, text, typed(request, "reason"), prefix)
    requests.send(context, text, question_id=question_id, addition=addition)
    return done()


@require_POST
def stop(request: Request, context_id: UUID) -> HttpResponse:
    requests.stop(access.context(request.user, context_id))
    return done()


@require_POST
def retry(request: Request, context_id: UUID) -> HttpResponse:
    requests.retry(access.context(request.user, context_id))
    return done()


@require_GET
def call_output(request: Request, context_id: UUID, call_id: int) -> StreamingHttpResponse:
    context = access.context(request.user, context_id)
    if not (call := ToolCall.objects.filter(run__context=context, pk=call_id).first()):
        raise Missing("There is no such tool call.")
    file = call.log.open("rb") if call.log.exists() else BytesIO(call.result.encode())
    return downloads.response(file, f"output-{call.pk}.log")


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
    return render(request, "chat/revealed.html", {"context": context, "message": message})


@require_GET
def row_of_notes(request: Request, context_id: UUID, first: int, last: int) -> HttpResponse:
    """The replies that one "N notes hidden" row stands for."""
    context = access.context(request.user, context_id)
    found = context.messages.filter(pk__range=(first, last)).exclude(hidden=[])
    replies = found.defer("blocks_json").order_by("pk")
    return render(request, "chat/notes.html", {"context": context, "replies": replies})


@require_POST
def summarise(request: Request, context_id: UUID) -> HttpResponse:
    requests.summarise(access.context(request.user, context_id))
    return done()
