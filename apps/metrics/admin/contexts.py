from django.contrib import admin
from django.db.models import Case, When
from django.db.models.functions import Coalesce, Left

from apps.contexts.models import Context, Message
from apps.metrics.admin.base import EXCERPT, HistoryAdmin, block, cost, excerpt
from apps.metrics.figures import cost_per_row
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
    page_fields = [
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
    # A conversation's cost is that of its runs, and so includes its sub-agents'.
    annotations = {
        name: Coalesce(of_runs, cost_per_row("context")[name])
        for name, of_runs in cost_per_row("run__context").items()
    }


@admin.register(Message)
class MessageAdmin(HistoryAdmin[Message]):
    list_display = [
        "id",
        excerpt("start", "Text"),
        "speaker",
        "type",
        "topic",
        "context",
        "created_at",
    ]
    list_filter = ["speaker", "type", "topic", ("rewound_by", admin.EmptyFieldListFilter)]
    list_select_related = ["context"]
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
    page_fields = [
        "context",
        "speaker",
        "type",
        "topic",
        "intent",
        "created_at",
        "rewound_by",
        block("text", "Shown"),
        block("raw_text", "Before the filter"),
        block("thinking", "Thinking"),
        block("attachments", "Attachments"),
        block("blocks_json", "Sent to the model"),
    ]
    related = {Plan: "card", Question: "card", ToolCall: "reply"}
    # A message that is only for the model is shown by its blocks.
    annotations = {
        "start": Left(Case(When(text="", then="blocks_json"), default="text"), EXCERPT + 1)
    }
