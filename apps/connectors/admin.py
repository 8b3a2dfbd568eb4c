import re
from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.contrib import admin
from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.html import format_html

from apps.accounts.encryption import encrypt
from apps.connectors import services
from apps.connectors.access import redirect_uri
from apps.connectors.models import VARIABLE, Provider

_HEADER = re.compile(r"[A-Za-z0-9_-]+")
_WIDE = {"class": "vLargeTextField"}


class ProviderForm(forms.ModelForm[Provider]):
    client_secret = forms.CharField(
        required=False,
        max_length=services.MAX_CREDENTIAL,
        widget=forms.PasswordInput({"class": "vTextField", "autocomplete": "new-password"}),
        help_text="Stored encrypted. If empty, it is kept until the issuer or client ID changes.",
    )

    class Meta:
        widgets = {
            **dict.fromkeys(["description", "url", "command"], forms.TextInput(_WIDE)),
            **dict.fromkeys(["oauth_scopes", "oauth_issuer"], forms.TextInput(_WIDE)),
            "environment": forms.Textarea(_WIDE | {"rows": "3"}),
        }

    def clean(self) -> None:
        super().clean()
        if not self.errors:
            for field, message in _conflicts(self.cleaned_data):
                self.add_error(field, message)

    def save(self, commit: bool = True) -> Provider:
        if {"client_secret", "oauth_issuer", "oauth_client_id"}.intersection(self.changed_data):
            secret = self.cleaned_data["client_secret"]
            self.instance.encrypted_client_secret = encrypt(secret) if secret else ""
        return super().save(commit)


def _conflicts(values: dict[str, Any]) -> list[tuple[str, str]]:
    url, label, name = values["url"], values["credential_label"], values["credential_name"]
    kind, pattern = ("a header", _HEADER) if url else ("a variable", VARIABLE)
    oauth, issuer, client = values["oauth"], values["oauth_issuer"], values["oauth_client_id"]
    rules = [
        ("url", bool(url) == bool(values["command"]), "Give either a URL or a command."),
        ("environment", url and values["environment"], "Only a command has an environment."),
        ("credential_label", name and not label, "Say what users are to give."),
        ("credential_name", label and not pattern.fullmatch(name), f"Enter the name of {kind}."),
        ("groups", values["everyone"] == bool(values["groups"]), "Choose everyone, or groups."),
        ("oauth", oauth and not _is_secure(url), "OAuth needs an https URL, or one on loopback."),
        ("oauth", oauth and label, "Choose OAuth, or a credential that users give."),
        ("oauth", client and not oauth, "Tick this to use the client ID."),
        ("oauth_issuer", client and not _is_secure(issuer), "Enter the issuer’s https address."),
        ("oauth_client_id", (issuer or values["client_secret"]) and not client, "Enter the ID."),
    ]
    return [(field, message) for field, broken, message in rules if broken]


def _is_secure(url: str) -> bool:
    parts = urlsplit(url)
    return parts.scheme == "https" or parts.hostname in ("localhost", "127.0.0.1", "::1")


@admin.register(Provider)
class ProviderAdmin(admin.ModelAdmin[Provider]):
    form = ProviderForm
    filter_horizontal = ["groups"]
    fieldsets = [
        (None, {"fields": ["name", "description", "categories", "enabled"]}),
        ("Server", {"fields": ["url", "command", "environment"]}),
        ("Credential", {"fields": ["credential_label", "credential_name", "credential_scheme"]}),
        ("OAuth", {"fields": ["oauth", "oauth_scopes"]}),
        (
            "OAuth client, if you registered one",
            {"fields": ["oauth_issuer", "oauth_client_id", "client_secret"]},
        ),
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

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        """Show the redirect URI that the client must be registered with."""
        provider = context["original"]
        if provider and provider.oauth_issuer:
            from mcp.client.oauth import issuer_hash  # The SDK is slow to import.

            uri = redirect_uri(request, provider.pk)
            uri = uri.replace("{issuer_hash}", issuer_hash(provider.oauth_issuer))
            field = context["adminform"].form.fields["oauth_client_id"]
            field.help_text = format_html("Its redirect URI must be <code>{}</code>", uri)
        return super().render_change_form(request, context, *args, **kwargs)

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
