from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse

from apps import toolbox
from apps.errors import Refusal
from apps.llm import web
from apps.narration import Filter
from apps.profiles.models import Profile, shipped


class ProfileForm(forms.ModelForm[Profile]):
    def clean_tools(self) -> str:
        text: str = self.cleaned_data["tools"]
        names = (name for name in Profile(tools=text).tool_names if name not in web.NAMES)
        if unknown := [name for name in names if not toolbox.knows(name)]:
            raise forms.ValidationError(f"There is no tool or category named {', '.join(unknown)}.")
        return text

    def clean_patterns(self) -> str:
        text: str = self.cleaned_data["patterns"]
        try:
            Filter(Profile(patterns=text).pattern_list)
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from None
        return text


@admin.register(Profile)
class ProfileAdmin(admin.ModelAdmin[Profile]):
    form = ProfileForm
    list_display = ["name", "description", "model", "read_only", "max_iterations"]

    def changelist_view(
        self, request: HttpRequest, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        """Give the shipped profiles rows to edit. So deleting one restores it."""
        for name, fields in shipped().items():
            Profile.objects.get_or_create(name=name, defaults=fields)
        return super().changelist_view(request, extra_context)

    def get_readonly_fields(self, request: HttpRequest, obj: Profile | None = None) -> list[str]:
        return ["name"] if obj else []
