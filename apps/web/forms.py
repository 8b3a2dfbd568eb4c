from typing import Any

from django import forms
from django.contrib.auth.forms import BaseUserCreationForm
from django.contrib.auth.models import Group
from django.forms.renderers import TemplatesSetting
from django.forms.utils import ErrorList
from django.utils.text import capfirst

from apps.accounts.models import User
from apps.contexts.models import Autonomy, Role
from apps.errors import Refusal
from apps.text import validation_messages


class PlainlyWordedField(forms.BoundField):
    """Every form's field, with our words in place of Django's "Ensure this value…"."""

    @property
    def errors(self) -> ErrorList:
        errors = super().errors.copy()
        errors.data = [_reworded(error) for error in errors.as_data()]
        return errors


def _reworded(error: forms.ValidationError) -> forms.ValidationError:
    clause = validation_messages.from_django(error.code, error.params or {})
    return forms.ValidationError(f"{capfirst(clause)}.", error.code) if clause else error


class Renderer(TemplatesSetting):
    bound_field_class = PlainlyWordedField
    form_template_name = "forms/form.html"
    field_template_name = "forms/field.html"


def cleaned(form: forms.Form) -> dict[str, Any]:
    """Return the form's values, or refuse with its first error."""
    for name in form.errors:
        raise Refusal(f"{form[name].label}: {form[name].errors[0]}")
    return form.cleaned_data


class FirstAdministratorForm(BaseUserCreationForm[User]):
    class Meta:
        model = User
        fields = ["username"]
        help_texts = {"username": ""}


class StartForm(forms.Form):
    project = forms.UUIDField(required=False)
    role = forms.ChoiceField(choices=Role.choices, required=False)
    autonomy = forms.ChoiceField(choices=Autonomy.choices, required=False)
    model = forms.CharField(required=False)
    effort = forms.CharField(required=False)
    include_credentials = forms.BooleanField(required=False)


class TemplateChoiceForm(forms.Form):
    template = forms.UUIDField()


class TokenForm(forms.Form):
    name = forms.CharField(label="Token name", max_length=100)


class KeyForm(forms.Form):
    key = forms.CharField(
        label="API key", max_length=1000, widget=forms.PasswordInput({"autocomplete": "off"})
    )


class RootForm(forms.Form):
    path = forms.CharField(label="Folder on the server", max_length=4096)
    group = forms.ModelChoiceField(
        Group.objects.order_by("name"),
        label="Who may use it",
        required=False,
        empty_label="Everyone",
    )
