from datetime import datetime
from typing import Annotated, Any
from uuid import UUID

from django.http import HttpResponse
from ninja import Field, Query, Router, Schema
from pydantic import AfterValidator

from apps.agent.plans import from_template
from apps.api.base import PAGE_SIZE, ApiRequest, Page, Position, Strict, Text, page
from apps.api.plans import Draft, PlanOut, detailed
from apps.contexts import access as contexts
from apps.llm import clean_json
from apps.plans import access as plans
from apps.plans.models import Plan
from apps.saved_plans import access, files, services, shipped
from apps.saved_plans.choices import Choice
from apps.saved_plans.models import Template

router = Router(tags=["templates"])


class Chosen(Strict):
    name: Text
    value: Annotated[Any, AfterValidator(clean_json)] = Field(description="As the plan has it.")
    argument: Text = Field("", description="Replace it only in arguments of this name.")


class NewTemplate(Strict):
    plan_id: UUID
    name: Text
    shared: bool = False
    placeholders: list[Chosen] = []


class TemplateChange(Strict):
    name: Text | None = None
    shared: bool | None = None


class TemplateUse(Strict):
    template_id: UUID


class TemplateOut(Schema):
    id: UUID
    name: str
    owner: str | None = Field(description="A username, or null if it comes with agentchat.")
    shared: bool
    goal: str = Field(alias="proposal.goal")
    placeholders: list[str]
    tools_needed: list[str]
    needs_no_model: bool
    created_at: datetime | None

    @staticmethod
    def resolve_owner(template: Template) -> str | None:
        return None if template.is_shipped else template.owner.username


@router.get("/templates", response=Page[TemplateOut])
def list_templates(request: ApiRequest, position: Query[Position]) -> object:
    stored = access.stored(request.auth).order_by("created_at", "id")
    enough = stored[: position.offset + PAGE_SIZE + 1]
    return page(request, [*shipped.by_id().values(), *enough], position)


@router.post("/templates", response={201: TemplateOut})
def save(request: ApiRequest, body: NewTemplate) -> Template:
    plan = plans.plan(request.auth, body.plan_id)
    chosen = [Choice(each.name.strip(), each.value, each.argument) for each in body.placeholders]
    return services.save(plan, body.name, chosen, shared=body.shared)


@router.post("/templates/import", response={201: TemplateOut})
def import_template(request: ApiRequest) -> Template:
    """The body is the file."""
    return services.import_file(request.auth, request.body)


@router.get("/templates/{template_id}", response=TemplateOut)
def get_template(request: ApiRequest, template_id: UUID) -> Template:
    return access.template(request.auth, template_id)


@router.patch("/templates/{template_id}", response=TemplateOut)
def change_template(request: ApiRequest, template_id: UUID, body: TemplateChange) -> Template:
    template = access.template(request.auth, template_id, to_change=True)
    services.change(template, body.name, shared=body.shared)
    return template


@router.post("/templates/{template_id}/edit", response=TemplateOut)
def edit_template(request: ApiRequest, template_id: UUID, body: Draft) -> Template:
    template = access.template(request.auth, template_id, to_change=True)
    return services.edit(template, body.plan_fields())


@router.delete("/templates/{template_id}", response={204: None})
def delete_template(request: ApiRequest, template_id: UUID) -> None:
    access.template(request.auth, template_id, to_change=True).delete()


@router.get("/templates/{template_id}/export")
def export_template(request: ApiRequest, template_id: UUID) -> HttpResponse:
    return HttpResponse(files.dump(access.template(request.auth, template_id)), "application/json")


@router.post("/contexts/{context_id}/plans", response={201: PlanOut})
def use_template(request: ApiRequest, context_id: UUID, body: TemplateUse) -> Plan:
    context = contexts.context(request.auth, context_id)
    return detailed(from_template.use(context, access.template(request.auth, body.template_id)))
