"""The pages that cover the whole team: the dashboard and the audit trail."""

from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import URLPattern, path

from apps.audit.models import Record
from apps.metrics import charts
from apps.metrics.admin.base import HistoryAdmin, block, excerpt
from apps.metrics.models import Dashboard
from apps.metrics.report import PERIODS, Report


@admin.register(Dashboard)
class DashboardAdmin(HistoryAdmin[Dashboard]):
    def get_urls(self) -> list[URLPattern]:
        """Only the list's address: a row's would show a model call under this permission."""
        view = self.admin_site.admin_view(self.changelist_view)
        return [path("", view, name="metrics_dashboard_changelist")]

    def changelist_view(
        self, request: HttpRequest, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        report = Report.of_days(days := request.GET.get("days", "7"))
        page = {"title": "Dashboard", "periods": PERIODS, "days": days, "media": self.media}
        context = self.admin_site.each_context(request) | page
        if not report.is_empty:
            context |= {"tiles": charts.tiles(report), "charts": charts.charts(report)}
        return TemplateResponse(request, "metrics/dashboard.html", context)


@admin.register(Record)
class RecordAdmin(HistoryAdmin[Record]):
    list_display = [
        "at",
        "username",
        "action",
        excerpt("subject", "What"),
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
        block("details", "Details"),
        "title",
        "conversation",
        "owner_name",
    ]
