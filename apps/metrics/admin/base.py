"""The base of the admin's read-only pages of history, and the columns that they share."""

from collections.abc import Callable, Mapping, Sequence
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlencode

from django.contrib import admin
from django.contrib.admin.views.main import ChangeList
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.html import format_html
from django.utils.text import Truncator

from apps.metrics import formats

M = TypeVar("M", bound=Model)
Column = Callable[[Any], str]
EXCERPT = 80


class Link(NamedTuple):
    label: str
    url: str
    rows: int


class _ListWithoutBigColumns(ChangeList):
    def get_queryset(self, request: HttpRequest, exclude_parameters: Any = None) -> QuerySet[Any]:
        assert isinstance(self.model_admin, HistoryAdmin)
        return super().get_queryset(request, exclude_parameters).defer(*self.model_admin.list_defer)


class HistoryAdmin(admin.ModelAdmin[M]):
    change_form_template = "metrics/row.html"
    empty_value_display = formats.UNKNOWN
    list_per_page = 50
    ordering = ["-id"]
    show_facets = admin.ShowFacets.NEVER
    show_full_result_count = False
    view_on_site = False

    page_fields: Sequence[str | Column] = ()
    list_defer: tuple[str, ...] = ()
    """Big columns that the list doesn't show."""
    annotations: Mapping[str, Any] = {}
    """Computed columns, which the list and the row's page can both show."""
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

    def get_queryset(self, request: HttpRequest) -> QuerySet[M]:
        rows: QuerySet[M] = super().get_queryset(request).annotate(**self.annotations)
        return rows

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
        return _ListWithoutBigColumns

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
        context["title"] = str(self.opts.verbose_name).capitalize()
        context["links"] = self._links(request, row)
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


def _named(name: str, label: str, show: Column, ordering: str | None = None) -> Column:
    show.__name__ = f"shown_{name.replace('.', '_')}"  # the admin makes a CSS class of it
    return admin.display(show, description=label, ordering=ordering)


def span(name: str, label: str) -> Column:
    return _named(name, label, lambda row: formats.span(getattr(row, name)), name)


def excerpt(name: str, label: str, words: Callable[[Any], str] | None = None) -> Column:
    text = words or attrgetter(name)
    return _named(name, label, lambda row: Truncator(text(row)).chars(EXCERPT) or formats.UNKNOWN)


def block(name: str, label: str) -> Column:
    """A long value, with its lines and spaces as they are."""
    as_text = formats.indented if name.endswith("_json") else formats.readable

    def show(row: object) -> str:
        text = as_text(getattr(row, name))
        if text in ("", "[]", "{}"):
            return formats.UNKNOWN
        return format_html('<pre class="value" tabindex="0">{}</pre>', text)

    return _named(name, label, show)


@admin.display(description="Cost", ordering="usd")
def cost(row: Any) -> str:
    """For rows annotated with `cost_per_row`."""
    return formats.spend(row.usd, row.unpriced)


@admin.display(description="Owner", ordering="context__owner__username")
def owner(row: Any) -> str:
    return str(row.context.owner)
