from collections import defaultdict
from uuid import UUID

from django.db.models import Count, F, Q, Sum
from ninja import Body, Query, Router, Status

from apps.api.auth import ApiRequest
from apps.api.pages import Page, Position, page
from apps.api.schemas import (
    ContextChange,
    ContextOut,
    MessageOut,
    NewContext,
    NewMessage,
    RoleChange,
    RoleChanged,
    Usage,
)
from apps.contexts import access, search, services
from apps.contexts.models import Context, Json, Message
from apps.plans import status
from apps.projects import services as projects
from apps.runs.models import ModelCall, Question
from apps.runs.services import requests

router = Router(tags=["contexts"])

_NO_USAGE = Usage(input_tokens=0, output_tokens=0, cost_usd=0, estimated=False)


def _add_details(contexts: list[Context]) -> None:
    """Add what ContextOut needs from other tables, in two queries for any number."""
    calls = ModelCall.objects.filter(run__context__in=contexts).values_list("run__context")
    totals = calls.annotate(
        sent=Sum(F("input_tokens") + F("cache_read_tokens") + F("cache_write_tokens")),
        received=Sum("output_tokens"),
        usd=Sum("cost_usd"),
        estimates=Count("pk", filter=Q(is_estimate=True)),
    )
    usage = {
        pk: Usage(input_tokens=sent, output_tokens=received, cost_usd=usd or 0, estimated=cut > 0)
        for pk, sent, received, usd, cut in totals
    }
    questions = defaultdict(list)
    asked = Question.objects.open().filter(run__context__in=contexts)
    for question in asked.select_related("run", "call"):
        questions[question.run.context_id].append(question)
    for each in contexts:
        vars(each).update(usage=usage.get(each.pk, _NO_USAGE), open_questions=questions[each.pk])


def _current(context: Context) -> Context:
    _add_details([current := status.current(context)])
    return current


@router.post("", response={201: ContextOut})
def create_context(request: ApiRequest, body: Body[NewContext] = NewContext()) -> Status[Context]:  # noqa: B008
    context = projects.start(request.auth, **body.dict(exclude_none=True))
    return Status(201, _current(context))


@router.get("", response=Page[ContextOut])
def list_contexts(request: ApiRequest, position: Query[Position], q: str = "") -> object:
    found = status.with_status(search.matching(request.auth.pk, q))
    return page(request, found.order_by("created_at", "id"), position, _add_details)


@router.get("/{context_id}", response=ContextOut)
def get_context(request: ApiRequest, context_id: UUID) -> Context:
    return _current(access.context(request.auth, context_id))


@router.patch("/{context_id}", response=ContextOut)
def change_context(request: ApiRequest, context_id: UUID, body: ContextChange) -> Context:
    context = access.context(request.auth, context_id)
    if body.title is not None:
        services.rename(context, body.title)
    if body.autonomy:
        services.set_autonomy(context, body.autonomy)
    return _current(context)


@router.put("/{context_id}/role", response=RoleChanged)
def change_role(request: ApiRequest, context_id: UUID, body: RoleChange) -> Json:
    old = services.set_role(access.context(request.auth, context_id), body.role)
    return {"old_role": old, "new_role": body.role, "message": f"Agent role updated to {body.role}"}


@router.delete("/{context_id}", response={204: None})
def delete_context(request: ApiRequest, context_id: UUID) -> Status[None]:
    requests.delete(access.context(request.auth, context_id))
    return Status(204, None)


@router.post("/{context_id}/messages", response={202: MessageOut})
def send_message(request: ApiRequest, context_id: UUID, body: NewMessage) -> Status[Message]:
    context = access.context(request.auth, context_id)
    intent = Message.Intent.PLAN if body.plan else ""
    return Status(202, requests.send(context, intent=intent, **body.dict(exclude={"plan"})))


@router.get("/{context_id}/messages", response=Page[MessageOut])
def list_messages(request: ApiRequest, context_id: UUID, position: Query[Position]) -> object:
    messages = access.context(request.auth, context_id).messages.listed().filter(continuation=None)
    in_order = messages.select_related("plan", "question").order_by("queued", "revision", "id")
    return page(request, in_order, position)


@router.post("/{context_id}/stop", response={202: ContextOut})
def stop(request: ApiRequest, context_id: UUID) -> Status[Context]:
    requests.stop(context := access.context(request.auth, context_id))
    return Status(202, _current(context))


@router.post("/{context_id}/compact", response={202: ContextOut})
def compact(request: ApiRequest, context_id: UUID) -> Status[Context]:
    requests.summarise(context := access.context(request.auth, context_id))
    return Status(202, _current(context))


@router.post("/{context_id}/retry", response={202: ContextOut})
def retry(request: ApiRequest, context_id: UUID) -> Status[Context]:
    requests.retry(context := access.context(request.auth, context_id))
    return Status(202, _current(context))
