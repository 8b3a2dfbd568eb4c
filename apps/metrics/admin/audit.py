from django.contrib import admin

from apps.audit.models import Record
from apps.metrics.admin import columns
from apps.metrics.admin.history import HistoryAdmin


@admin.register(Record)
class RecordAdmin(HistoryAdmin[Record]):
    list_display = ["at", "user", "action", columns.excerpt("subject", "What"), "title", "owner"]
    list_filter = ["action", "at", "user"]
    list_select_related = ["user", "owner"]
    list_defer = ("details",)
    search_fields = ["subject", "title", "conversation"]
    page_fields = [
        "at",
        "user",
        "action",
        "subject",
        columns.block("details", "Details"),
        "title",
        "conversation",
        "owner",
    ]
