"""Reading a tool's JSON schema. A provider's may be of any shape, but none has a `$ref`."""

import re
from datetime import timedelta
from typing import Literal

from apps.contexts.models import Json

Kind = Literal[
    "text",
    "moment",
    "day",
    "time",
    "address",
    "addresses",
    "choice",
    "boolean",
    "number",
    "list",
    "json",
]

_FORMATS: dict[str, Kind] = {
    "date-time": "moment",
    "date": "day",
    "time": "time",
    "email": "address",
}
_TYPES: dict[str, Kind] = {
    "boolean": "boolean",
    "integer": "number",
    "number": "number",
    "object": "json",
}
_UNIT = re.compile(r"(?:_|\bin |^)(second|minute|hour)s\b|[a-z](Second|Minute|Hour)s\b", re.I)
_MAX_DEPTH = 8


def resolved(schema: Json, depth: int = 0) -> Json:
    """Where the schema has alternatives, take the first that isn't null."""
    if depth > _MAX_DEPTH:
        return {}
    rest = {k: v for k, v in schema.items() if k not in ("anyOf", "oneOf", "allOf")}
    if isinstance(types := rest.get("type"), list):
        rest["type"] = next((name for name in types if name != "null"), "null")
    if "items" in rest:
        rest["items"] = resolved(of_item(rest), depth + 1)
    listed = schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf") or []
    options = [option for option in map(_object, listed) if option.get("type") != "null"]
    if options and all("const" in option for option in options):
        return {"enum": [option["const"] for option in options]} | rest
    return resolved(options[0], depth + 1) | rest if options else rest


def members(schema: Json) -> list[str]:
    return list(_object(schema.get("properties")))


def of_member(schema: Json, key: str) -> Json:
    return _object(_object(schema.get("properties")).get(key, schema.get("additionalProperties")))


def of_item(schema: Json) -> Json:
    return _object(schema.get("items"))


def kind(schema: Json) -> Kind:
    if schema.get("enum"):
        return "choice"
    if schema.get("type") == "array":
        of_items = kind(of_item(schema))
        if of_items in ("json", "list", "addresses"):
            return "json"
        return "addresses" if of_items == "address" else "list"
    return _TYPES.get(str(schema.get("type"))) or _FORMATS.get(str(schema.get("format")), "text")


def unit_of_time(schema: Json, argument: str) -> timedelta | None:
    """Return what a number counts, if its argument's name or description says."""
    found = _UNIT.search(argument) or _UNIT.search(str(schema.get("description", "")))
    return timedelta(**{f"{(found[1] or found[2]).lower()}s": 1}) if found else None


def _object(schema: object) -> Json:
    """A schema can also be `true` or `false`, which says nothing about the type."""
    return schema if isinstance(schema, dict) else {}
