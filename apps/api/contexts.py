"""Conversations and their messages."""

from collections import defaultdict
from datetime import datetime
from typing import Annotated, Any, Literal
from uuid import UUID

from django.conf import settings
from django.db.models import Count, F, Q, Sum
from ninja import Body, Field, Query, Router, Schema
from pydantic import BeforeValidator

from apps.api.base import ApiRequest, Keys, Page, Position, Strict, Text, page
from apps.contexts import access, continued, model_choice, search, services
from apps.contexts.models import Autonomy, Context, Json, Message, Readiness, Role
from apps.plans import status
from apps.plans.services import answers
from apps.profiles.models import Profile
from apps.projects import services as projects
from apps.runs.models import ModelCall, Outcome, Question
from apps.runs.services import requests

router = Router(tags=["contexts"])


class ModelChoice(Strict):
    model: Text | None = Field(default=None, description="From `/v1/models`, or `default`.")
    effort: Text | None = Field(default=None, description="From `/v1/models`, or `default`.")


class NewContext(ModelChoice):
    title: Text | None = None
    role: Role = Role.ACTOR
    autonomy: Autonomy = Autonomy.GUARDED
    source: Text | None = Field(
        default=None, description="A folder on the server, or an https git URL."
    )
    branch: Text | None = Field(default=None, description="The branch to clone.")
    project: UUID | None = Field(default=None, description="In the place of a source.")
    include_credentials: bool = Field(
        default=False, description="Copy files such as `.env` from a folder that git doesn't track."
    )


class ContextChange(ModelChoice):
    title: Text | None = None
    autonomy: Autonomy | None = None


class RoleChange(Schema):
    role: Any = Field(None, description="`planner` or `actor`.")


class RoleChanged(Schema):
    success: bool = True
    old_role: Role
    new_role: Role
    message: str


class NewMessage(Schema):
    text: Text
    attachments: list[Text] = Field([], description="Paths of files in the workspace.")
    client_key: Text = Field("", max_length=64, description="Makes it safe to send again.")
    question_id: UUID | None = Field(None, description="The question that it answers.")
    reason: Text = Field("", description="With `deny`: why. The model reads it.")
    allow_prefix: Text | None = Field(
        None, description="With `allow`: how commands may begin for the rest of the plan."
    )
    plan: bool = Field(False, description="Go straight to writing a plan.")


class Usage(Schema):
    input_tokens: int = Field(description="With the cached ones.")
    output_tokens: int
    cost_usd: float = Field(description="A model with no price adds nothing.")
    estimated: bool = Field(description="A reply was cut off, so its share is an estimate.")


class QuestionOut(Schema):
    id: UUID
    kind: Question.Kind
    about: str
    question: str = Field(alias="text")
    context: str = Field(alias="background")
    severity: Question.Severity
    options: list[Json]
    default: str | None
    allow_custom: bool
    tool: str | None = Field(None, alias="call.name")
    arguments: Json | None = Field(None, alias="call.arguments")
    diff: str
    suggested_prefix: str = Field(description="Empty unless the answer takes `allow_prefix`.")

    @staticmethod
    def resolve_default(question: Question) -> str | None:
        return question.default or None


class ContextOut(Schema):
    id: UUID
    title: str
    role: Role
    autonomy: Autonomy
    model: str = Field(validation_alias="model_in_use")
    effort: str = Field(validation_alias="effort_in_use")
    source: str
    credentials_left_out: str = Field(
        description="Names the credential files that were not copied."
    )
    project: UUID | None = Field(alias="project_id")
    environment: Readiness
    environment_problem: str
    refused_hosts: Keys
    status: Literal["running", "waiting", "idle"]
    outcome: Outcome | None
    questions: list[QuestionOut] = Field(validation_alias="open_questions")
    todos: list[Json]
    tokens: int
    window: int
    usage: Usage
    created_at: datetime


class Citation(Schema):
    url: str
    title: str


class MessageOut(Schema):
    id: Annotated[str, BeforeValidator(str)]
    speaker: Message.Speaker
    type: Message.Type
    text: str
    raw_text: str
    plan_id: UUID | None
    question_id: UUID | None
    attachments: list[str]
    citations: list[Citation] = Field(description="The web pages that a reply cites or fetched.")
    created_at: datetime

    @staticmethod
    def resolve_plan_id(message: Message) -> UUID | None:
        return message.plan.pk if message.type == Message.Type.PLAN else None

    @staticmethod
    def resolve_question_id(message: Message) -> UUID | None:
        return message.question.pk if message.type == Message.Type.QUESTION else None

    @staticmethod
    def resolve_text(message: Message) -> str:
        if message.type == Message.Type.TOOL_RESULT:
            return message.results_text
        return continued.whole(message).text

    @staticmethod
    def resolve_citations(message: Message) -> list[Json]:
        return list(continued.whole(message).citations)

    @staticmethod
    def resolve_raw_text(message: Message) -> str:
        return continued.whole(message).raw_text or MessageOut.resolve_text(message)


def _add_details(contexts: list[Context]) -> None:
    """Add what ContextOut needs from other tables, in three queries for any number."""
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
    unused = Usage(input_tokens=0, output_tokens=0, cost_usd=0, estimated=False)
    questions = defaultdict(list)
    asked = Question.objects.open().filter(run__context__in=contexts)
    for question in asked.select_related("run", "call"):
        questions[question.run.context_id].append(question)
    profiles = Profile.objects.by_name()
    for each in contexts:
        vars(each).update(
            usage=usage.get(each.pk, unused),
            open_questions=questions[each.pk],
            model_in_use=each.own_model or profiles[each.role].model_id,
            effort_in_use=each.own_effort or settings.AGENTCHAT_EFFORT,
        )


def _current(context: Context) -> Context:
    _add_details([current := status.current(context)])
    return current


@router.post("", response={201: ContextOut})
def create_context(request: ApiRequest, body: Body[NewContext] = NewContext()) -> Context:  # noqa: B008
    context = projects.start(request.auth, **body.dict(exclude_none=True))
    return _current(context)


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
    choice = model_choice.checked(body.model, body.effort)
    if body.title is not None:
        services.rename(context, body.title)
    if body.autonomy:
        services.set_autonomy(context, body.autonomy)
    model_choice.change(context, choice)
    return _current(context)


@router.put("/{context_id}/role", response=RoleChanged)
def change_role(request: ApiRequest, context_id: UUID, body: RoleChange) -> Json:
    old = services.set_role(access.context(request.auth, context_id), body.role)
    return {"old_role": old, "new_role": body.role, "message": f"Agent role updated to {body.role}"}


@router.delete("/{context_id}", response={204: None})
def delete_context(request: ApiRequest, context_id: UUID) -> None:
    requests.delete(access.context(request.auth, context_id))


@router.post("/{context_id}/messages", response={202: MessageOut})
def send_message(request: ApiRequest, context_id: UUID, body: NewMessage) -> Message:
    context = access.context(request.auth, context_id)
    intent = Message.Intent.PLAN if body.plan else ""
    addition = answers.addition(
        context, body.question_id, body.text, body.reason, body.allow_prefix
    )
    fields = body.dict(exclude={"plan", "reason", "allow_prefix"})
    return requests.send(context, intent=intent, addition=addition, **fields)


@router.get("/{context_id}/messages", response=Page[MessageOut])
def list_messages(request: ApiRequest, context_id: UUID, position: Query[Position]) -> object:
    messages = access.context(request.auth, context_id).messages.listed().filter(continuation=None)
    in_order = messages.select_related("plan", "question").order_by("queued", "revision", "id")
    return page(request, in_order, position)


@router.post("/{context_id}/stop", response={202: ContextOut})
def stop(request: ApiRequest, context_id: UUID) -> Context:
    requests.stop(context := access.context(request.auth, context_id))
    return _current(context)


@router.post("/{context_id}/compact", response={202: ContextOut})
def compact(request: ApiRequest, context_id: UUID) -> Context:
    requests.summarise(context := access.context(request.auth, context_id))
    return _current(context)


@router.post("/{context_id}/retry", response={202: ContextOut})
def retry(request: ApiRequest, context_id: UUID) -> Context:
    requests.retry(context := access.context(request.auth, context_id))
    return _current(context)
