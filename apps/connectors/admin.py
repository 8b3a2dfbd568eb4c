import re
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Count, QuerySet
from django.http import HttpRequest

from apps.connectors import services
from apps.connectors.models import VARIABLE, Provider

_HEADER = re.compile(r"[A-Za-z0-9_-]+")
_WIDE = {"class": "vLargeTextField"}


class ProviderForm(forms.ModelForm[Provider]):
    class Meta:
        widgets = {
            **dict.fromkeys(["description", "url", "command"], forms.TextInput(_WIDE)),
            "environment": forms.Textarea(_WIDE | {"rows": "3"}),
        }

    def clean(self) -> None:
        super().clean()
        if not self.errors:
            for field, message in _conflicts(self.cleaned_data):
                self.add_error(field, message)


def _conflicts(values: dict[str, Any]) -> list[tuple[str, str]]:
    url, label, name = values["url"], values["credential_label"], values["credential_name"]
    kind, pattern = ("a header", _HEADER) if url else ("a variable", VARIABLE)
    rules = [
        ("url", bool(url) == bool(values["command"]), "Give either a URL or a command."),
        ("environment", url and values["environment"], "Only a command has an environment."),
        ("credential_label", name and not label, "Say what users are to give."),
        ("credential_name", label and not pattern.fullmatch(name), f"Enter the name of {kind}."),
        ("groups", values["everyone"] == bool(values["groups"]), "Choose everyone, or groups."),
    ]
    return [(field, message) for field, broken, message in rules if broken]


@admin.register(Provider)
class ProviderAdmin(admin.ModelAdmin[Provider]):
    form = ProviderForm
    filter_horizontal = ["groups"]
    fieldsets = [
        (None, {"fields": ["name", "description", "categories", "enabled"]}),
        ("Server", {"fields": ["url", "command", "environment"]}),
        ("Credential", {"fields": ["credential_label", "credential_name", "credential_scheme"]}),
        ("Rights", {"fields": ["everyone", "groups", "trust_read_only"]}),
    ]
    list_display = ["name", "categories", "enabled", "everyone", "trust_read_only", "connected"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Provider]:
        return super().get_queryset(request).annotate(connected=Count("connections"))

    @admin.display(description="Users connected")
    def connected(self, provider: Any) -> int:
        return int(provider.connected)

    def get_readonly_fields(self, request: HttpRequest, obj: Provider | None = None) -> list[str]:
        """Stored plans name tools, so a provider's name must keep its meaning."""
        return ["name"] if obj else []

    def save_model(self, request: HttpRequest, obj: Provider, form: Any, change: bool) -> None:
        services.save_provider(obj)

    def delete_model(self, request: HttpRequest, obj: Provider) -> None:
        services.delete_provider(obj)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Provider]) -> None:
        for provider in queryset:
            services.delete_provider(provider)

    def has_module_permission(self, request: HttpRequest, obj: Provider | None = None) -> bool:
        """A definition runs a command on this server, so no lesser permission grants it."""
        return request.user.is_active and request.user.is_superuser

    has_view_permission = has_add_permission = has_module_permission
    has_change_permission = has_delete_permission = has_module_permission
