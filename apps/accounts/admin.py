from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth import admin as stock
from django.contrib.auth.models import Group
from django.http import HttpRequest

from apps.accounts.models import Identity, ReviewRule


class GroupForm(forms.ModelForm[Group]):
    needs_review = forms.BooleanField(
        label="Require review",
        required=False,
        help_text="Members can cause no effect outside a plan that a colleague has approved.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["needs_review"] = hasattr(self.instance, "review_rule")


admin.site.unregister(Group)


@admin.register(Group)
class GroupAdmin(stock.GroupAdmin):
    form = GroupForm
    fields = ["name", "needs_review", "permissions"]
    list_display = ["name", "requires_review"]
    list_select_related = ["review_rule"]

    @admin.display(boolean=True)
    def requires_review(self, group: Group) -> bool:
        return hasattr(group, "review_rule")

    def get_fields(self, request: HttpRequest, obj: Group | None = None) -> Any:
        """A page that can only be read has no form to take the tick from."""
        if obj and not self.has_change_permission(request, obj):
            return ["name", "requires_review", "permissions"]
        return self.fields

    def save_model(self, request: HttpRequest, obj: Group, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        if form.cleaned_data["needs_review"]:
            ReviewRule.objects.get_or_create(group=obj)
        else:
            ReviewRule.objects.filter(group=obj).delete()


@admin.register(Identity)
class IdentityAdmin(admin.ModelAdmin[Identity]):
    """Deleting one unlinks it. Only a login at the provider can make one."""

    list_display = ["user", "issuer", "subject", "linked_at"]
    search_fields = ["user__username", "subject"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Identity | None = None) -> bool:
        return False
