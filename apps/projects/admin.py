from typing import Any, cast

from django import forms
from django.contrib import admin
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest

from apps.accounts.models import User
from apps.errors import Refusal
from apps.projects import services, values
from apps.projects.models import Project, SetUp


class ProjectForm(forms.ModelForm[Project]):
    """It checks by the same service as the pages do."""

    user: User
    variables = forms.CharField(
        widget=forms.Textarea({"rows": "4"}), required=False, help_text="NAME=value on each line."
    )
    hosts = forms.CharField(
        widget=forms.Textarea({"rows": "4"}), required=False, help_text="One on each line."
    )
    web_domains = forms.CharField(
        widget=forms.Textarea({"rows": "4"}), required=False, help_text="Empty allows any."
    )

    class Meta:
        widgets = dict.fromkeys(["source", "branch"], forms.TextInput({"class": "vLargeTextField"}))

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["variables"] = values.as_lines(self.instance.variables)
        self.initial["hosts"] = "\n".join(self.instance.hosts)
        self.initial["web_domains"] = "\n".join(self.instance.web_domains)

    def clean(self) -> dict[str, Any]:
        fields = self.cleaned_data
        try:
            fields["hosts"] = values.entries(fields.get("hosts", ""))
            fields["web_domains"] = values.entries(fields.get("web_domains", ""), "Web domains")
            fields["variables"] = values.assignments(fields.get("variables", ""), "Variables")
            with transaction.atomic():
                services.change(self.user, self.instance, **fields)
                transaction.set_rollback(True)
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from None
        return fields


class SetUps(admin.TabularInline[SetUp, Project]):
    model = SetUp
    readonly_fields = ("created_at", "started_by", "status", "problem", "left_out", "disk_bytes")
    fields = readonly_fields
    ordering = ["-created_at"]

    def has_add_permission(self, request: HttpRequest, obj: Project | None = None) -> bool:
        return False

    has_change_permission = has_delete_permission = has_add_permission


@admin.register(Project)
class ProjectAdmin(admin.ModelAdmin[Project]):
    form = ProjectForm
    inlines = [SetUps]
    fields = [
        *("name", "owner", "shared", "source", "branch"),
        *("setup", "variables", "secrets", "hosts", "web_domains", "notes"),
    ]
    readonly_fields = ["owner", "secrets"]
    list_display = ["name", "owner", "source", "shared", "allowed_hosts"]
    list_filter = ["shared"]
    list_select_related = ["owner"]
    search_fields = ["name", "source", "owner__username"]

    def secrets(self, project: Project) -> str:
        return ", ".join(project.secret_names)

    def allowed_hosts(self, project: Project) -> str:
        return ", ".join(project.hosts)

    def get_form(
        self, request: HttpRequest, obj: Project | None = None, change: bool = False, **kwargs: Any
    ) -> type[forms.ModelForm[Project]]:
        form = super().get_form(request, obj, change=change, **kwargs)
        return type(form.__name__, (form,), {"user": request.user})

    def save_model(self, request: HttpRequest, obj: Project, form: Any, change: bool) -> None:
        services.change(form.user, obj, **form.cleaned_data)

    def delete_model(self, request: HttpRequest, obj: Project) -> None:
        services.delete(cast(User, request.user), obj)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Project]) -> None:
        for project in queryset:
            self.delete_model(request, project)

    def has_add_permission(self, request: HttpRequest) -> bool:
        """People make their own, on the projects page."""
        return False

    def has_module_permission(self, request: HttpRequest, obj: Project | None = None) -> bool:
        """A set-up command can read the project's secrets, so no lesser permission grants this."""
        return request.user.is_active and request.user.is_superuser

    has_view_permission = has_change_permission = has_delete_permission = has_module_permission
