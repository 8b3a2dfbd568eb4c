from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from apps.metrics.admin import columns
from apps.metrics.admin.history import HistoryAdmin
from apps.saved_plans.models import Template


@admin.register(Template)
class TemplateAdmin(HistoryAdmin[Template]):
    """What is shared with the team can be removed here, as its owner may have left."""

    list_display = ["name", "owner", "created_at"]
    list_defer = ("proposal_json",)
    ordering = ["-created_at"]
    search_fields = ["name", "owner__username"]
    page_fields = ["name", "owner", "created_at", columns.block("proposal_json", "Plan")]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Template]:
        return super().get_queryset(request).filter(shared=True)

    def has_delete_permission(self, request: HttpRequest, obj: Template | None = None) -> bool:
        return request.user.has_perm("saved_plans.delete_template")
