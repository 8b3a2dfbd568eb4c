"""The pages about templates. With `?context=`, they pick one for that conversation."""

from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from itertools import zip_longest
from typing import Self
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models.functions import Lower
from django.http import HttpResponse, QueryDict, StreamingHttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.text import Truncator, slugify
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from apps import toolbox
from apps.agent.plans import from_template
from apps.contexts import access as contexts
from apps.contexts import downloads
from apps.contexts.models import Context
from apps.errors import Missing, Refusal
from apps.installation import roots
from apps.plans import access as plans
from apps.plans.models import Plan, Step
from apps.plans.placeholders.marks import MARK
from apps.saved_plans import access, checks, choices, files, services, shipped
from apps.saved_plans.choices import Choice, Offer
from apps.saved_plans.models import Template
from apps.text import clean
from apps.web.chat.cards import StepRow, has_external
from apps.web.http import Request, go_to
from apps.web.templatetags.ui import card_url

PAGE_SIZE = 20
TEXT_ROWS = 10


@dataclass(frozen=True)
class Preview:
    """Rows that are never stored, so that the parts of a plan's card can draw a template."""

    template: Template

    @classmethod
    def of_plan(cls, plan: Plan) -> Self:
        """Preview the template that saving this plan would make, with a suggested name."""
        goal = " ".join(MARK.sub(r"\1", plan.goal).split())
        name = plan.template_name or Truncator(goal).chars(checks.MAX_NAME)
        return cls(Template(name=name, proposal_json=plan.as_json()))

    @cached_property
    def plan(self) -> Plan:
        words = self.template.proposal.model_dump(exclude={"steps"})
        return Plan(placeholders=[{"name": name} for name in self.template.placeholders], **words)

    @property
    def rows(self) -> list[StepRow]:
        specs = self.template.proposal.steps
        numbers = {spec.id: number for number, spec in enumerate(specs, 1)}
        return [
            StepRow(
                Step(plan=self.plan, number=numbers[spec.id], spec_json=spec.model_dump_json()),
                after=sorted(numbers[id] for id in spec.depends_on or []),
                call=None,
                asking=False,
                is_external=has_external(spec, toolbox.BUILT_IN),
                comments=[],
            )
            for spec in specs
        ]


@require_GET
def index(request: Request) -> HttpResponse:
    stored = access.stored(request.user).order_by(Lower("name"), "created_at")
    shared = stored.exclude(owner=request.user)
    page = Paginator(shared, PAGE_SIZE).get_page(request.GET.get("page"))
    values = {
        "context": _conversation(request),
        "own": map(Preview, stored.filter(owner=request.user)),
        "team": map(Preview, page),
        "shipped": map(Preview, shipped.by_id().values()),
        "page": page,
        "max_mb": files.MAX_MB,
    }
    return render(request, "saved_plans/index.html", values)


@require_GET
def detail(request: Request, template_id: UUID) -> HttpResponse:
    template = access.template(request.user, template_id)
    values = {
        "context": _conversation(request),
        "template": template,
        "preview": Preview(template),
        "obstacle": from_template.obstacle(request.user, template),
        "roots": roots.open_to(request.user),
        "max_name": checks.MAX_NAME,
    }
    return render(request, "saved_plans/detail.html", values)


@require_POST
def use(request: Request, template_id: UUID) -> HttpResponse:
    template = access.template(request.user, template_id)
    if context := _conversation(request):
        plan = from_template.use(context, template)
    else:
        source = request.POST.get("source", "")
        plan = from_template.use_in_new(request.user, template, source=source)
    return go_to(request, card_url(plan))


def _conversation(request: Request) -> Context | None:
    if not (given := request.GET.get("context")):
        return None
    try:
        return contexts.context(request.user, UUID(given))
    except ValueError:
        raise Missing("There is no such conversation.") from None


@require_http_methods(["GET", "POST"])
def save(request: Request, plan_id: UUID) -> HttpResponse:
    plan = plans.plan(request.user, plan_id)
    on_offer = choices.offers(plan.as_proposed())
    if request.method == "GET":
        values = {
            "context": plan.context,
            "plan": plan,
            "preview": Preview.of_plan(plan),
            "offers": on_offer,
            "text_rows": range(TEXT_ROWS),
            "max_name": checks.MAX_NAME,
        }
        return render(request, "saved_plans/save.html", values)
    name, shared = request.POST.get("name", ""), "shared" in request.POST
    template = services.save(plan, name, _chosen(request.POST, on_offer), shared=shared)
    return _show(request, template, "The template is saved.")


@require_POST
def import_file(request: Request) -> HttpResponse:
    if not (file := request.FILES.get("file")):
        raise Refusal("Choose a file first.")
    template = services.import_file(request.user, file.read(files.MAX_BYTES + 1))
    return _show(request, template, "The template is imported. Read its steps before you use it.")


@require_GET
def export(request: Request, template_id: UUID) -> StreamingHttpResponse:
    template = access.template(request.user, template_id)
    name = slugify(template.name, allow_unicode=True)[:60] or "template"
    return downloads.response(BytesIO(files.dump(template)), f"{name}.json")


@require_POST
def change(request: Request, template_id: UUID) -> HttpResponse:
    template = access.template(request.user, template_id, to_change=True)
    services.change(template, request.POST.get("name", ""), shared="shared" in request.POST)
    return _show(request, template, "Your changes are saved.")


@require_POST
def delete(request: Request, template_id: UUID) -> HttpResponse:
    template = access.template(request.user, template_id, to_change=True)
    template.delete()
    messages.success(request, f"“{template}” is deleted.")
    return go_to(request, reverse("templates"))


def _show(request: Request, template: Template, notice: str) -> HttpResponse:
    messages.success(request, notice)
    return go_to(request, template.get_absolute_url())


def _chosen(form: QueryDict, offers: list[Offer]) -> list[Choice]:
    """The ticked values, and the text that was typed. A row that was left empty is none."""
    ticked = [
        Choice(_line(form.get(f"name-{index}", "")), offer.choice.value, offer.choice.argument)
        for index, offer in enumerate(offers)
        if str(index) in form.getlist("offer")
    ]
    rows = zip_longest(form.getlist("text_name"), form.getlist("text"), fillvalue="")
    typed = (Choice(_line(name), _line(text)) for name, text in rows)
    return [*ticked, *(choice for choice in typed if choice.name or choice.value)]


def _line(typed: str) -> str:
    return clean(typed).strip()
