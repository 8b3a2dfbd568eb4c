"""The pages about schedules. One form makes a schedule, edits it and approves a new version."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Sum
from django.http import HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from apps.agent.plans import from_template
from apps.errors import BadValues, Refusal
from apps.plans import terms, versions, wording
from apps.plans.models import Step
from apps.plans.services.reviews import colleagues
from apps.projects import access as projects
from apps.saved_plans import access as templates
from apps.saved_plans.models import Template
from apps.schedules import access, cron, results, running, services
from apps.schedules.models import Schedule
from apps.web.http import Request, go_to, typed
from apps.web.plan_form.form import ValuesForm
from apps.web.views.saved_plans import Preview

PAGE_SIZE = 20
SUGGESTED = "0 3 * * 1-5"
EXAMPLES = (SUGGESTED, "0 7 * * *", "0 9 * * 1", "0 6 1 * *", "0 * * * *")


@require_GET
def index(request: Request) -> HttpResponse:
    rows = [(each, access.obstacle(each)) for each in access.listed(request.user)]
    return render(request, "schedules/index.html", {"rows": rows, "most": services.MAX_PER_USER})


@require_GET
def detail(request: Request, schedule_id: UUID) -> HttpResponse:
    schedule = access.schedule(request.user, schedule_id)
    runs = schedule.runs.select_related("plan", "context")
    values = {
        "schedule": schedule,
        "obstacle": access.obstacle(schedule),
        "edited": access.edited_template(schedule),
        "preview": Preview(schedule.approved),
        "given": [(wording.label(name), value) for name, value in schedule.values.items()],
        "page": Paginator(runs, PAGE_SIZE).get_page(request.GET.get("page")),
        "disk_bytes": results.conversations(schedule).aggregate(all=Sum("disk_bytes"))["all"],
        "latest_kept": results.LATEST_KEPT,
    }
    return render(request, "schedules/detail.html", values)


@require_GET
def times(request: Request) -> HttpResponse:
    return render(request, "schedules/times.html", _times(request, request.GET.get("cron", "")))


def _times(request: Request, given: str) -> dict[str, object]:
    try:
        line = cron.checked(given)
    except Refusal as refusal:
        return {"cron_fault": str(refusal)}
    upcoming = islice(cron.times(line, request.user.zone, timezone.now()), 3)
    return {"in_words": cron.in_words(line), "upcoming": list(upcoming)}


@require_http_methods(["GET", "POST"])
def new(request: Request, template_id: UUID) -> HttpResponse:
    template = templates.template(request.user, template_id)
    if request.method == "GET":
        blank = Schedule(owner=request.user, cron=SUGGESTED, budget_usd=terms.suggested_budget())
        return _form(request, blank, template)
    with _labelling_bad_values():
        schedule = services.create(request.user, template, **_sent(request, template))
    return _show(request, schedule, "The schedule is made.")


@require_http_methods(["GET", "POST"])
def edit(request: Request, schedule_id: UUID) -> HttpResponse:
    schedule = access.schedule(request.user, schedule_id)
    template = templates.template(request.user, schedule.template_id)
    if request.method == "GET":
        return _form(request, schedule, template)
    with _labelling_bad_values():
        services.change(schedule, **_sent(request, template))
    return _show(request, schedule, "Your changes are saved.")


def _form(request: Request, schedule: Schedule, template: Template) -> HttpResponse:
    is_new = not schedule.created_at
    is_edited = not is_new and template.proposal_json != schedule.proposal_json
    values = _times(request, schedule.cron) | {
        "schedule": schedule,
        "is_new": is_new,
        "template": template,
        "preview": Preview(template),
        "comparison": _comparison(schedule.approved, template) if is_edited else None,
        "obstacle": from_template.obstacle(request.user, template),
        "form": _values_form(request, template, schedule.values, None),
        "projects": projects.own_first(request.user),
        "reviewers": ", ".join(reviewer.username for reviewer in schedule.reviewers.all()),
        "examples": [(line, cron.in_words(line)) for line in EXAMPLES],
        "min_minutes": cron.MIN_MINUTES,
    }
    return render(request, "schedules/form.html", values)


def _comparison(approved: Template, edited: Template) -> versions.Comparison:
    old, new = Preview(approved), Preview(edited)
    before: list[Step] = [row.step for row in old.rows]
    after: list[Step] = [row.step for row in new.rows]
    for key, step in enumerate([*before, *after], 1):
        step.pk = key
    return versions.compare_with_steps(old.plan, before, new.plan, after)


def _values_form(
    request: Request, template: Template, start_from: dict[str, object], data: QueryDict | None
) -> ValuesForm:
    placeholders = services.placeholders_of(request.user, template)
    return ValuesForm(placeholders, request.user.zone, start_from, data, "value")


def _sent(request: Request, template: Template) -> services.Fields:
    try:
        project = UUID(typed(request, "project"))
    except ValueError:
        raise Refusal("A schedule needs a project. Choose one.") from None
    rows = _values_form(request, template, {}, request.POST).rows
    names = typed(request, "reviewers")
    return services.Fields(
        template_digest=typed(request, "digest"),
        project=project,
        project_digest=typed(request, "project_digest"),
        cron=typed(request, "cron"),
        values={row.placeholder["name"]: row.typed for row in rows},
        budget_usd=typed(request, "budget"),
        reviewers=colleagues.listed(names) if names.strip() else [],
        opens_pull_request="opens_pull_request" in request.POST,
    )


@contextmanager
def _labelling_bad_values() -> Iterator[None]:
    try:
        yield
    except BadValues as bad:
        raise BadValues({wording.label(name): why for name, why in bad.fields.items()}) from None


@require_POST
def pause(request: Request, schedule_id: UUID) -> HttpResponse:
    schedule = services.pause(access.schedule(request.user, schedule_id))
    return go_to(request, schedule.get_absolute_url())


@require_POST
def resume(request: Request, schedule_id: UUID) -> HttpResponse:
    schedule = services.resume(access.schedule(request.user, schedule_id))
    return _show(request, schedule, "The schedule is resumed.")


@require_POST
def run(request: Request, schedule_id: UUID) -> HttpResponse:
    context = running.run_now(access.schedule(request.user, schedule_id))
    return go_to(request, context.get_absolute_url())


@require_POST
def delete(request: Request, schedule_id: UUID) -> HttpResponse:
    services.delete(schedule := access.schedule(request.user, schedule_id))
    messages.success(request, f"The schedule of “{schedule}” is deleted.")
    return go_to(request, reverse("schedules"))


def _show(request: Request, schedule: Schedule, notice: str) -> HttpResponse:
    messages.success(request, notice)
    return go_to(request, schedule.get_absolute_url())
