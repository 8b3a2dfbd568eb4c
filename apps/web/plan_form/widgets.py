"""The control and the help for each kind of value."""

import json
import re

from django import forms

from apps.plans.placeholders.fields import Field
from apps.plans.placeholders.values import as_text

_UNCHOSEN = ("", "Choose…")
_PICKERS = {"moment": "datetime-local", "day": "date", "time": "time", "address": "email"}
_PICKED = {
    "moment": r"\d{4}-\d\d-\d\dT\d\d:\d\d",
    "day": r"\d{4}-\d\d-\d\d",
    "time": r"\d\d:\d\d",
}
AREAS: dict[str, dict[str, object]] = {
    "addresses": {"rows": 1, "inputmode": "email", "spellcheck": "false"},
    "list": {"rows": 2},
    "json": {"rows": 3, "spellcheck": "false", "class": "json"},
    "long": {"rows": 3, "class": "long"},
}
HELP = {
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
    if kind in AREAS:
        return forms.Textarea(AREAS[kind])
    # A number input drops what it can't read, and a phone's number pad may have no minus sign.
    if kind == "number" and schema.get("minimum", -1) >= 0:
        return forms.TextInput({"inputmode": "decimal"})
    return forms.TextInput({"type": _PICKERS.get(kind, "text")})


def holding(field: Field, text: str) -> forms.Widget:
    """A picker or a menu drops text that it has no place for, so such text gets a plain input."""
    usual = widget(field)
    if isinstance(usual, forms.Select):
        fits = text in dict(usual.choices)
    else:
        fits = bool(re.fullmatch(_PICKED.get(field["kind"], "(?s).*"), text))
    return usual if fits or not text else forms.TextInput()


def as_typed(field: Field, given: object) -> str:
    """Return a stored value as its field's text. One from the API may be of any JSON type."""
    if given is None or isinstance(given, str):
        return given or ""
    if field["kind"] == "list" and isinstance(given, list):
        return "".join(f"{as_text(item)}\n" for item in given)
    return json.dumps(given, ensure_ascii=False) if field["kind"] == "json" else as_text(given)
