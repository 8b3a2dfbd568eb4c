from django.contrib import admin
from django.contrib.auth.admin import UserAdmin
from django.http import HttpRequest

from apps.accounts.models import User


@admin.register(User)
class AccountAdmin(UserAdmin[User]):
    fieldsets = [*(UserAdmin.fieldsets or ()), ("Calendar", {"fields": ["timezone"]})]

    def has_delete_permission(self, request: HttpRequest, obj: User | None = None) -> bool:
        """Deleting the rows would strand the user's workspaces. Untick "Active" instead."""
        return False
