from typing import Any

from django.contrib import admin
from django.db.models import Count, OuterRef, QuerySet, Subquery
from django.http import HttpRequest

from apps.metrics import costs, drawing
from apps.metrics.admin.columns import TOOK, block, cost, excerpt, owner, span
from apps.metrics.admin.history import HistoryAdmin
from apps.plans import wording
from apps.plans.models import Plan, Step
from apps.plans.versions import compare
from apps.runs.models import ModelCall, Question, Run, ToolCall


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

    def get_queryset(self, request: HttpRequest) -> QuerySet[Plan]:
        steps = Step.objects.filter(plan=OuterRef("pk")).order_by().values("plan")
        size = Subquery(steps.annotate(n=Count("pk")).values("n"))
        plans = super().get_queryset(request)
        return plans.annotate(size=size, took=TOOK, **costs.per_row("run__worked_on"))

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
    plans = plan.context.plans.order_by("card_id")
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
    ordering = ["-id"]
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

    def get_queryset(self, request: HttpRequest) -> QuerySet[Step]:
        return super().get_queryset(request).annotate(took=TOOK)
