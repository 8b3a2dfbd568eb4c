"""Editing a plan on its card, and a template on its page."""

from collections.abc import Callable
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_http_methods
from django_htmx.http import trigger_client_event

from apps.agent.plans import edit
from apps.agent.rights import Rights
from apps.contexts.models import Context, Json
from apps.errors import BadValues, Refusal, Stale
from apps.plans import access, versions
from apps.plans.models import Plan, Step
from apps.plans.terms import Terms
from apps.saved_plans import access as templates
from apps.saved_plans import services
from apps.web.http import Request, go_to
from apps.web.plan_editor.draft import Draft
from apps.web.plan_editor.editor import Editor


@require_http_methods(["GET", "POST"])
def plan(request: Request, plan_id: UUID) -> HttpResponse:
    plan = access.plan(request.user, plan_id)
    # Any other plan has its form on the card.
    placeholders = plan.placeholders if plan.started_at or plan.terms_digest else []
    values = dict(Terms.to_start_from(plan).values) if placeholders else {}
    stored = Draft.of(plan.as_proposed(), values)
    editor = _editor(request, stored, plan.context)
    editor.placeholders = placeholders
    if request.method == "GET":
        plan.check_editable()
        _open_at_the_failure(editor, plan, request.GET.get("step"))

    def save(draft: Draft) -> HttpResponse:
        if plan.status == Plan.Status.PROPOSED and draft.says_the_same_as(stored):
            raise Refusal("Nothing has changed. Change something, or press Cancel.")
        edited = edit.edit(plan, draft.plan_fields(), values=draft.values)
        return trigger_client_event(HttpResponse(), "edited", {"card": f"plan-{edited.pk}"})

    def overwriting() -> Json | None:
        latest = versions.latest(access.plan(request.user, plan_id))
        if latest == plan or not latest.can_edit:
            return None
        url = reverse("edit_plan", args=[latest.pk])
        return {"url": url, "label": f"Replace version {latest.version} with mine"}

    others = plan.context.plans.filter(status=Plan.Status.PROPOSED).exclude(pk=plan.pk)
    shown = {"key": plan.pk, "plan": plan, "displaced": others.first()}
    return _respond(request, editor, shown, save, overwriting)


def _open_at_the_failure(editor: Editor, plan: Plan, asked: str | None) -> None:
    """Open the step that was asked for, or else the first that failed, at its check if that did."""
    steps = list(plan.steps.all())
    failed = (step for step in steps if step.status == Step.Status.FAILED)
    step = next((step for step in steps if str(step.number) == asked), None) or next(failed, None)
    if step:
        editor.open = str(step.number - 1)
        editor.focus = f"steps.{editor.open}.check" if step.check_status == "failed" else ""


@require_http_methods(["GET", "POST"])
def template(request: Request, template_id: UUID) -> HttpResponse:
    template = templates.template(request.user, template_id, to_change=True)
    editor = _editor(request, Draft.of(template.proposal, {}), Context(owner=request.user))
    seen = request.GET.get("seen", template.digest)

    def save(draft: Draft) -> HttpResponse:
        services.edit(template, draft.plan_fields(), seen)
        messages.success(request, "The template is saved. Plans made from it stay as they are.")
        return go_to(request, template.get_absolute_url())

    def overwriting() -> Json:
        return {"url": f"{request.path}?seen={template.digest}", "label": "Replace it with mine"}

    shown = {"key": template.pk, "url": f"{request.path}?seen={seen}"}
    return _respond(request, editor, shown, save, overwriting)


def _editor(request: Request, stored: Draft, conversation: Context) -> Editor:
    tools = Rights.for_planning(conversation).plannable
    if request.method == "GET":
        return Editor(stored, tools, open="0" if len(stored.steps) == 1 else "")
    return Editor(
        Draft.from_json(request.POST.get("draft", "")), tools, request.POST.get("open", "")
    )


def _respond(
    request: Request,
    editor: Editor,
    shown: Json,
    save: Callable[[Draft], HttpResponse],
    overwriting: Callable[[], Json | None],
) -> HttpResponse:
    """Act on a press. `overwriting` offers a way to save an edit that another one overtook."""
    action, values = request.POST.get("do", "save"), {"editor": editor, "url": request.path} | shown
    if action == "cancel":
        return HttpResponse()
    if request.method == "POST" and editor.read(request.POST):
        try:
            if action == "save":
                return save(editor.draft)
            editor.press(action)
        except BadValues as bad:
            editor.show(bad.fields)
        except Stale as stale:
            values |= {"conflict": str(stale), "overwrite": overwriting()}
    return render(request, "plan_editor/form.html", values)
