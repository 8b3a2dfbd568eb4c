"""The base of every page of history: it can be read, and nobody can change it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlencode

from django.contrib import admin
from django.contrib.admin.views.main import ChangeList
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from apps.metrics import formats
from apps.metrics.admin.columns import Column

M = TypeVar("M", bound=Model)


class Link(NamedTuple):
    label: str
    url: str
    rows: int


class _Slim(ChangeList):
    def get_queryset(self, request: HttpRequest, exclude_parameters: Any = None) -> QuerySet[Any]:
        assert isinstance(self.model_admin, HistoryAdmin)
        return super().get_queryset(request, exclude_parameters).defer(*self.model_admin.list_defer)


class HistoryAdmin(admin.ModelAdmin[M]):
    change_form_template = "metrics/row.html"
    empty_value_display = formats.UNKNOWN
    list_per_page = 50
    show_facets = admin.ShowFacets.NEVER
    show_full_result_count = False
    view_on_site = False

    page_fields: Sequence[str | Column] = ()
    list_defer: tuple[str, ...] = ()
    """Big columns that the list doesn't show."""
    related: Mapping[type[Model], str] = {}
    """The lists that a row's page links to, each with its lookup for that row."""

    class Media:
        css = {"all": ["metrics/admin.css"]}

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return False

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
        return _Slim

    def get_fields(self, request: HttpRequest, obj: M | None = None) -> list[Any]:
        return list(self.page_fields)

    get_readonly_fields = get_fields

    def lookup_allowed(self, lookup: str, value: str, request: Any = None) -> bool:
        """Besides its filters, a list takes the lookups by which other pages link to it."""
        linked = (page.related.get(self.model) for page in HistoryAdmin.__subclasses__())
        return lookup in linked or super().lookup_allowed(lookup, value, request)

    def changelist_view(
        self, request: HttpRequest, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        title = str(self.opts.verbose_name_plural).capitalize()
        return super().changelist_view(request, {"title": title, **(extra_context or {})})

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        row = context["original"]
        context |= {
            "title": str(self.opts.verbose_name).capitalize(),
            "links": self._links(request, row),
        }
        context |= self.details(request, row)
        return super().render_change_form(request, context, *args, **kwargs)

    def details(self, request: HttpRequest, row: M) -> dict[str, Any]:
        """What the row's page needs besides its fields."""
        return {}

    def _links(self, request: HttpRequest, row: M) -> list[Link]:
        links = []
        for model, lookup in self.related.items():
            other, meta = self.admin_site.get_model_admin(model), model._meta
            rows = model._default_manager.filter(**{lookup: row.pk})
            if other.has_view_permission(request) and (count := rows.count()):
                url = reverse(f"admin:{meta.app_label}_{meta.model_name}_changelist")
                label = str(meta.verbose_name_plural).capitalize()
                links.append(Link(label, f"{url}?{urlencode({lookup: row.pk})}", count))
        return links
