from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import URLPattern, path

from apps.metrics import charts
from apps.metrics.admin.history import HistoryAdmin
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
        drawn = (
            {}
            if report.is_empty
            else {"tiles": charts.tiles(report), "charts": charts.charts(report)}
        )
        context = self.admin_site.each_context(request) | page | drawn
        return TemplateResponse(request, "metrics/dashboard.html", context)
