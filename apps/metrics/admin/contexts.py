from django.contrib import admin
from django.db.models import QuerySet
from django.db.models.functions import Left
from django.http import HttpRequest

from apps.contexts.models import Context, Message
from apps.metrics import costs
from apps.metrics.admin.columns import EXCERPT, block, cost, excerpt, owner
from apps.metrics.admin.history import HistoryAdmin
from apps.plans.models import Plan
from apps.runs.models import ModelCall, Question, Run, ToolCall


@admin.register(Context)
class ContextAdmin(HistoryAdmin[Context]):
    list_display = ["__str__", "owner", "parent", "role", "tokens", cost, "updated_at"]
    list_filter = [
        ("parent", admin.EmptyFieldListFilter),
        "role",
        "autonomy",
        "updated_at",
        "owner",
    ]
    list_select_related = ["owner", "parent"]
    list_defer = ("todos", "parent__todos")
    search_fields = ["title", "owner__username"]
    ordering = ["-updated_at"]
    fields = [
        "id",
        "owner",
        "parent",
        "role",
        "autonomy",
        "profile",
        "source",
        "tokens",
        "window",
        cost,
        "created_at",
        "updated_at",
        block("todos", "To-dos"),
    ]
    related = {
        Message: "context",
        Plan: "context",
        Run: "context",
        ModelCall: "context",
        ToolCall: "context",
        Question: "context",
        Context: "parent",
    }

    def get_queryset(self, request: HttpRequest) -> QuerySet[Context]:
        return super().get_queryset(request).annotate(**costs.per_row("context"))


@admin.register(Message)
class MessageAdmin(HistoryAdmin[Message]):
    list_display = [
        "id",
        excerpt("start", "Text"),
        "speaker",
        "type",
        "topic",
        "context",
        owner,
        "created_at",
    ]
    list_filter = ["speaker", "type", "topic"]
    list_select_related = ["context__owner"]
    list_defer = (
        "blocks_json",
        "text",
        "raw_text",
        "hidden",
        "spans",
        "thinking",
        "context__todos",
    )
    sortable_by = ["id"]
    search_fields = ["text"]
    ordering = ["-id"]
    fields = [
        "context",
        "speaker",
        "type",
        "topic",
        "intent",
        "queued",
        "created_at",
        block("text", "Shown"),
        block("raw_text", "Before the filter"),
        block("thinking", "Thinking"),
        block("attachments", "Attachments"),
        block("blocks_json", "Sent to the model"),
    ]
    related = {Plan: "card", Question: "card", ToolCall: "reply"}

    def get_queryset(self, request: HttpRequest) -> QuerySet[Message]:
        return super().get_queryset(request).annotate(start=Left("text", EXCERPT + 1))
