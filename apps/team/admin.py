from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth import admin as stock
from django.http import HttpRequest

from apps.accounts.models import User
from apps.team import people

_WAYS_IN = ("is_active", "is_staff", "is_superuser")


@admin.register(User)
class AccountAdmin(stock.UserAdmin[User]):
    fieldsets = [
        *(stock.UserAdmin.fieldsets or ()),
        ("Limits", {"fields": ["monthly_cap_usd", "max_runs"]}),
        ("Calendar", {"fields": ["timezone"]}),
    ]

    def has_delete_permission(self, request: HttpRequest, obj: User | None = None) -> bool:
        """Deleting the rows would strand the user's workspaces. Untick "Active" instead."""
        return False

    def get_form(
        self, request: HttpRequest, obj: User | None = None, change: bool = False, **kwargs: Any
    ) -> type[forms.ModelForm[User]]:
        form = super().get_form(request, obj, change=change, **kwargs)
        for name in _WAYS_IN if obj == request.user else ():
            if getattr(obj, name) and (field := form.base_fields.get(name)):
                field.required = True
                field.error_messages["required"] = (
                    "You can't take this from yourself. Ask another administrator."
                )
        return form

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        assert isinstance(request.user, User)
        if change and "is_active" in form.changed_data:
            people.set_active(request.user, obj, obj.is_active)
        if change and {"monthly_cap_usd", "max_runs"}.intersection(form.changed_data):
            people.set_limits(request.user, obj, obj.monthly_cap_usd, obj.max_runs)
        super().save_model(request, obj, form, change)
