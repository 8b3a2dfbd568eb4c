"""The pages about templates. With `?context=`, they pick one for that conversation."""

from io import BytesIO
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models.functions import Lower
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.urls import path, reverse
from django.utils.text import slugify
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from apps.agent.plans import from_template
from apps.contexts import access as contexts
from apps.contexts import downloads
from apps.contexts.models import Context
from apps.errors import Missing, Refusal
from apps.installation import roots
from apps.plans import access as plans
from apps.saved_plans import access, checks, choices, files, services, shipped
from apps.saved_plans.models import Template
from apps.web.http import Request, go_to
from apps.web.saved_plans import Preview, chosen
from apps.web.templatetags.ui import card_url

PAGE_SIZE = 20
TEXT_ROWS = 10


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
    template = services.save(plan, name, chosen(request.POST, on_offer), shared=shared)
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


urlpatterns = [
    path("", index, name="templates"),
    path("import/", import_file, name="import_template"),
    path("save/<uuid:plan_id>/", save, name="save_plan"),
    path("<uuid:template_id>/", detail, name="template"),
    path("<uuid:template_id>/use/", use, name="use_template"),
    path("<uuid:template_id>/export/", export, name="export_template"),
    path("<uuid:template_id>/change/", change, name="change_template"),
    path("<uuid:template_id>/delete/", delete, name="delete_template"),
]
