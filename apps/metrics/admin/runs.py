from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import F, QuerySet, TextField
from django.db.models.functions import Concat
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import URLPattern, path

from apps.contexts.models import to_wire
from apps.metrics import formats, rebuilding
from apps.metrics.admin.base import HistoryAdmin, block, cost, excerpt, owner, span
from apps.metrics.figures import PROMPT, TOOK, cost_per_row
from apps.plans.models import Plan
from apps.runs.models import ModelCall, Question, Run, ToolCall
from apps.runs.services import requests


@admin.register(Run)
class RunAdmin(HistoryAdmin[Run]):
    change_form_template = "metrics/run.html"
    list_display = [
        "id",
        "context",
        owner,
        "status",
        "outcome",
        span("took", "Duration"),
        cost,
        "created_at",
    ]
    list_filter = ["status", "outcome", "created_at", "context__owner"]
    list_select_related = ["context__owner"]
    list_defer = ("draft", "context__todos")
    search_fields = ["context__title", "context__owner__username"]
    actions = ["stop"]
    page_fields = [
        "context",
        owner,
        "status",
        "outcome",
        "note",
        "created_at",
        span("took", "Duration"),
        cost,
        "takeovers",
    ]
    related = {Plan: "runs", ModelCall: "run", ToolCall: "run", Question: "run"}
    annotations = {"took": F("finished_at") - F("created_at"), **cost_per_row("run")}

    def has_stop_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("runs.stop_run")

    @admin.action(description="Stop the selected runs", permissions=["stop"])
    @transaction.atomic
    def stop(self, request: HttpRequest, selected: QuerySet[Run]) -> None:
        """Skip finished runs: a stop is sent to the conversation, and would hit a later run."""
        runs = selected.exclude(status=Run.Status.FINISHED)
        for run in runs:
            requests.stop(run.context)
            self.log_change(request, run, "Stopped.")
        if runs:
            self.message_user(request, f"Stopping: {', '.join(map(str, runs))}.")
        else:
            self.message_user(request, "Nothing was stopped: it had finished.", messages.WARNING)


@admin.register(ModelCall)
class ModelCallAdmin(HistoryAdmin[ModelCall]):
    change_form_template = "metrics/model_call.html"
    list_display = [
        "id",
        "phase",
        "model",
        owner,
        span("first_token", "First token"),
        span("duration", "Duration"),
        "prompt",
        "price",
        excerpt("ending", "Ending"),
        "started_at",
    ]
    list_filter = ["phase", ("error", admin.EmptyFieldListFilter), "started_at", "context__owner"]
    list_select_related = ["context__owner"]
    list_defer = ("aside_json", "events_json", "context__todos")
    search_fields = ["model", "error"]
    page_fields = [
        "context",
        "run",
        "model",
        "started_at",
        span("first_token", "First token"),
        span("duration", "Duration"),
        "retries",
        "stop_reason",
        "error",
        "request_id",
        "input_tokens",
        "cache_read_tokens",
        "cache_write_tokens",
        "output_tokens",
        "price",
        block("events_json", "Reply"),
    ]
    annotations = {
        "sent": PROMPT,
        "ending": Concat("stop_reason", "error", output_field=TextField()),
    }

    @admin.display(description="Prompt tokens", ordering="sent")
    def prompt(self, call: Any) -> str:
        return f"{call.sent:,}"

    @admin.display(description="Cost", ordering="cost_usd")
    def price(self, call: Any) -> str:
        unpriced = call.sent + call.output_tokens if call.cost_usd is None else 0
        return ("about " if call.is_estimate else "") + formats.spend(call.cost_usd, unpriced)

    def details(self, request: HttpRequest, row: ModelCall) -> dict[str, Any]:
        if self._may_rebuild(request) and rebuilding.is_possible(row):
            return {"body": rebuilding.body(row)}
        return {}

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.request_view)
        return [
            path("<int:pk>/request.json", view, name="runs_modelcall_request"),
            *super().get_urls(),
        ]

    def request_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        if not self._may_rebuild(request):
            raise PermissionDenied
        if not rebuilding.is_possible(call := get_object_or_404(ModelCall, pk=pk)):
            raise Http404
        saved_as = {"Content-Disposition": f'attachment; filename="request-{pk}.json"'}
        return HttpResponse(to_wire(rebuilding.body(call)), "application/json", headers=saved_as)

    def _may_rebuild(self, request: HttpRequest) -> bool:
        """A request holds its whole conversation."""
        return request.user.has_perms(["runs.view_modelcall", "contexts.view_message"])


@admin.register(ToolCall)
class ToolCallAdmin(HistoryAdmin[ToolCall]):
    list_display = [
        "id",
        excerpt("name", "Tool"),
        excerpt("subject", "Subject"),
        "status",
        owner,
        span("took", "Duration"),
        "started_at",
    ]
    list_filter = ["status", "read_only", "context__owner"]
    list_select_related = ["context__owner"]
    list_defer = ("result", "context__todos")
    search_fields = ["name"]
    page_fields = [
        "context",
        "run",
        "reply",
        "child",
        "status",
        "read_only",
        "started_at",
        span("took", "Duration"),
        block("arguments_json", "Arguments"),
        block("result", "Result"),
    ]
    related = {Question: "call"}
    annotations = {"took": TOOK}


@admin.register(Question)
class QuestionAdmin(HistoryAdmin[Question]):
    list_display = [
        excerpt("text", "Question"),
        "kind",
        "status",
        excerpt("answer", "Answer"),
        owner,
        "answered_at",
    ]
    list_filter = ["kind", "status", "severity"]
    list_select_related = ["context__owner"]
    list_defer = ("background", "options", "diff", "context__todos")
    search_fields = ["text"]
    ordering = ["-card_id"]
    page_fields = [
        "context",
        "run",
        "call",
        "kind",
        "severity",
        "status",
        block("text", "Question"),
        block("background", "Background"),
        block("options", "Options"),
        block("diff", "Diff"),
        block("answer", "Answer"),
        block("reason", "Reason"),
        block("allowed_prefix", "Allowed prefix"),
        "answered_at",
    ]
