from typing import Any

from django import forms
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.models import Group

from apps.accounts.models import User
from apps.errors import Refusal
from apps.text import parsing


class DollarsField(forms.DecimalField):
    def to_python(self, value: Any) -> Any:
        if not (text := (value or "").strip()):
            return None
        try:
            return parsing.dollars(text)
        except Refusal:
            raise forms.ValidationError("Give a number of dollars, or leave it empty.") from None


class LimitsForm(forms.Form):
    monthly_cap_usd = DollarsField(
        label="Monthly cap", required=False, min_value=0, max_value=10_000_000, decimal_places=2
    )
    max_runs = forms.IntegerField(label="Runs at once", required=False, min_value=1, max_value=1000)


class InvitationForm(forms.Form):
    note = forms.CharField(label="Who it is for", max_length=100)
    group = forms.ModelChoiceField(
        Group.objects.order_by("name"), label="Group", required=False, empty_label="None"
    )


class NewcomerForm(UserCreationForm[User]):
    class Meta:
        model = User
        fields = ["username"]
        help_texts = {"username": "Colleagues will ask you for reviews by this name. No spaces."}
