"""The control and the help for each kind of value."""

from datetime import tzinfo

from django import forms

from apps.plans.placeholders.fields import Field
from apps.plans.placeholders.values import as_text

_UNCHOSEN = ("", "Choose…")
_PICKERS = {"moment": "datetime-local", "day": "date", "time": "time", "address": "email"}
_AREAS: dict[str, dict[str, object]] = {
    "addresses": {"rows": 1, "inputmode": "email", "spellcheck": "false"},
    "list": {"rows": 2},
    "json": {"rows": 3, "spellcheck": "false", "class": "json"},
    "long": {"rows": 3, "class": "long"},
}
_HELP = {
    "moment": "In your time zone, {zone}",
    "time": "Your time zone is {zone}",
    "length": "Such as 45 min or 1h30",
    "addresses": "E-mail addresses, separated by commas",
    "list": "One item on each line",
    "json": "As JSON",
}


def widget(field: Field) -> forms.Widget:
    kind, schema = field["kind"], field["schema"]
    if kind == "choice":
        return forms.Select(choices=[_UNCHOSEN, *((as_text(o),) * 2 for o in schema["enum"])])
    if kind == "boolean":
        # An unticked box would say no for someone who never saw it.
        return forms.Select(choices=[_UNCHOSEN, ("yes", "Yes"), ("no", "No")])
    if kind in _AREAS:
        return forms.Textarea(_AREAS[kind])
    # A number input drops what it can't read, and a phone's number pad may have no minus sign.
    if kind == "number" and schema.get("minimum", -1) >= 0:
        return forms.TextInput({"inputmode": "decimal"})
    return forms.TextInput({"type": _PICKERS.get(kind, "text")})


def help_text(field: Field, zone: tzinfo) -> str:
    return _HELP.get(field["kind"], "").format(zone=zone)


def is_wide(field: Field) -> bool:
    return field["kind"] in (*_AREAS, "text")
