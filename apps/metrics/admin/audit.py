from django.contrib import admin

from apps.audit.models import Record
from apps.metrics.admin import columns
from apps.metrics.admin.history import HistoryAdmin


@admin.register(Record)
class RecordAdmin(HistoryAdmin[Record]):
    list_display = [
        "at",
        "username",
        "action",
        columns.excerpt("subject", "What"),
        "title",
        "owner_name",
    ]
    list_filter = ["action", "at", "username"]
    list_defer = ("details",)
    search_fields = ["subject", "title", "conversation"]
    page_fields = [
        "at",
        "username",
        "action",
        "subject",
        columns.block("details", "Details"),
        "title",
        "conversation",
        "owner_name",
    ]
