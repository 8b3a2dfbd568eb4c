"""Plans, their steps, and the templates that are shared."""

from typing import Any

from django.contrib import admin
from django.db.models import Count, OuterRef, QuerySet, Subquery
from django.http import HttpRequest

from apps.metrics import drawing
from apps.metrics.admin.base import HistoryAdmin, block, cost, excerpt, owner, span
from apps.metrics.figures import TOOK, cost_per_row
from apps.plans import wording
from apps.plans.models import Plan, Step
from apps.plans.versions import compare
from apps.runs.models import ModelCall, Question, Run, ToolCall
from apps.saved_plans.models import Template

_STEPS = Step.objects.filter(plan=OuterRef("pk")).order_by().values("plan")
_STEP_COUNT = _STEPS.annotate(n=Count("pk")).values("n")


@admin.register(Plan)
class PlanAdmin(HistoryAdmin[Plan]):
    change_form_template = "metrics/plan.html"
    list_display = [
        excerpt("goal", "Goal", wording.goal),
        "version",
        "status",
        owner,
        "size",
        span("took", "Duration"),
        cost,
        "created_at",
    ]
    list_filter = ["status", "created_at", "context__owner"]
    list_select_related = ["context__owner"]
    list_defer = ("strategy", "risks", "prerequisites", "feedback")
    search_fields = ["goal", "context__title", "context__owner__username"]
    ordering = ["-created_at"]
    related = {
        Step: "plan",
        Run: "worked_on",
        ModelCall: "run__worked_on",
        ToolCall: "context__step__plan",
        Question: "context__step__plan",
    }
    annotations = {"size": Subquery(_STEP_COUNT), "took": TOOK, **cost_per_row("run__worked_on")}

    @admin.display(description="Steps", ordering="size")
    def size(self, plan: Any) -> int:
        return plan.size or 0

    def details(self, request: HttpRequest, row: Plan) -> dict[str, Any]:
        steps = list(row.steps.all())
        return {
            "title": f"Plan, version {row.version}",
            "plan": row,
            "cost": cost(row),
            "steps": steps,
            "graph": drawing.graph(steps),
            "timeline": drawing.timeline(steps),
            "versions": _versions(row),
            "comparison": compare(row.previous, row) if row.previous else None,
        }


def _versions(plan: Plan) -> list[Plan]:
    """A conversation's plans are in order, and each first version begins a new line of them."""
    lines: list[list[Plan]] = []
    plans = Plan.objects.filter(context=plan.context_id).order_by("card_id")
    for other in plans.prefetch_related("starts__approver", "reviews__reviewer"):
        if other.previous_id is None:
            lines.append([])
        lines[-1].append(other)
    return next(line for line in lines if plan in line)


@admin.register(Step)
class StepAdmin(HistoryAdmin[Step]):
    list_display = [
        excerpt("spec.action", "Action", wording.action),
        "number",
        excerpt("plan.goal", "Plan", lambda step: wording.goal(step.plan)),
        "status",
        span("took", "Duration"),
        "started_at",
    ]
    list_filter = ["status"]
    list_select_related = ["plan"]
    list_defer = ("result", "plan__strategy")
    search_fields = ["plan__goal"]
    page_fields = [
        "plan",
        "context",
        "status",
        "started_at",
        span("took", "Duration"),
        span("write_seconds", "Persistence time"),
        block("spec_json", "As proposed"),
        block("filled_json", "With the approver’s values"),
        block("result", "Result"),
    ]
    related = {ModelCall: "context__step", ToolCall: "context__step", Question: "context__step"}
    annotations = {"took": TOOK}


@admin.register(Template)
class TemplateAdmin(HistoryAdmin[Template]):
    """What is shared with the team can be removed here, as its owner may have left."""

    list_display = ["name", "owner", "created_at"]
    list_defer = ("proposal_json",)
    ordering = ["-created_at"]
    search_fields = ["name", "owner__username"]
    page_fields = ["name", "owner", "created_at", block("proposal_json", "Plan")]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Template]:
        return super().get_queryset(request).filter(shared=True)

    def has_delete_permission(self, request: HttpRequest, obj: Template | None = None) -> bool:
        return request.user.has_perm("saved_plans.delete_template")
