"""A field for each argument of a call, chosen by the tool's schema and by the value."""

import re
from typing import Any

from apps.contexts.models import Json
from apps.plans import wording
from apps.plans.placeholders import schemas
from apps.plans.placeholders.values import as_text
from apps.toolbox import Tools
from apps.tools.base import Location
from apps.web.plan_editor.draft import Call
from apps.web.plan_editor.inputs import Choice, Group, Input, JsonText, Lines

_DOCUMENT = re.compile("(body|contents?|description|message|notes?|text)$", re.IGNORECASE)
_UNSET = (None, "Not set")


def of_call(call: Call, path: Location, tools: Tools) -> list[Input | Group]:
    if not (tool := tools.get(call.tool)):
        return _members(call.arguments, {}, path, set())
    # A tool may need an argument that its schema calls optional, depending on the others.
    faults = (fault for fault in tool.faults(call.arguments) if fault.about_names)
    missing = {str(fault.location[0]) for fault in faults if len(fault.location) == 1}
    return _members(call.arguments, tool.input_schema, path, missing - call.arguments.keys())


def _members(given: Json, schema: Json, path: Location, missing: set[str]) -> list[Input | Group]:
    """The arguments that are given or needed come first, and the others are folded."""
    needed = missing | {name for name in schemas.members(schema) if name in _required(schema)}
    shown: list[Input | Group] = []
    others: list[Input | Group] = []
    for name in dict.fromkeys([*schemas.members(schema), *given]):
        member = schemas.resolved(schemas.of_member(schema, name))
        part = _argument(given.get(name), member, (*path, name), is_needed=name in needed)
        (shown if name in given or name in needed else others).append(part)
    return [*shown, Group("More arguments", others, is_folded=True)] if others else shown


def _required(schema: Json) -> list[object]:
    return names if isinstance(names := schema.get("required"), list) else []


def _argument(value: Any, schema: Json, path: Location, *, is_needed: bool) -> Input | Group:
    name, kind, item = str(path[-1]), schemas.kind(schema), schemas.of_item(schema)
    label = wording.label(name)
    if isinstance(value, dict) and schemas.members(schema):
        return Group(label, _members(value, schema, path, set()))
    if schemas.members(item) and _is_list_of(value, dict):
        items: list[Input | Group] = [
            Group(f"{label}, {n + 1}", _members(each, item, (*path, n), set()), removes=(*path, n))
            for n, each in enumerate(value or [])
        ]
        return Group(label, items, adds_to=path, add_label=f"Add to {label}")
    if kind == "boolean" and not isinstance(value, str):
        return Choice(path, label, value, [_UNSET, (True, "Yes"), (False, "No")])
    if kind == "choice":
        return Choice(path, label, value, [_UNSET, *((o, as_text(o)) for o in schema["enum"])])
    if kind in ("list", "addresses") and _fits_on_lines(value):
        return Lines(path, label, value, help="One on each line", is_code=True, when_empty=None)
    is_text = isinstance(value, str) or (value is None and kind != "json")
    if not (is_text or (kind == "number" and isinstance(value, int | float))):
        return JsonText(path, label, value, help="As JSON", is_code=True, when_empty=None)
    # An empty document is a value, as when a text is replaced by nothing.
    is_document = kind == "text" and bool(_DOCUMENT.search(name))
    when_empty = "" if is_document and (is_needed or value is not None) else None
    is_long = is_document or name == "command"
    return Input(path, label, value, is_code=True, is_long=is_long, when_empty=when_empty)


def _is_list_of(value: object, kind: type | tuple[type, ...]) -> bool:
    return value is None or (isinstance(value, list) and all(isinstance(v, kind) for v in value))


def _fits_on_lines(value: Any) -> bool:
    if not _is_list_of(value, (str, int, float)):
        return False
    return all(text.strip() and not {"\n", "\r"} & set(text) for text in map(as_text, value or []))
