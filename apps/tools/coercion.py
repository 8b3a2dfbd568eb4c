"""Turning arguments as models send them into the types that a tool's JSON schema names.

A value that the schema takes stays as it is, and so does one whose meaning is in doubt: validation
then names it. Coercing twice gives the same as coercing once.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from apps import llm

Schema = dict[str, Any]

_TYPES: dict[type, set[str]] = {
    type(None): {"null"},
    bool: {"boolean"},
    int: {"integer", "number"},
    float: {"number"},
    str: {"string"},
    list: {"array"},
    dict: {"object"},
}
_ANY_TYPE = set().union(*_TYPES.values())
_BOOLEANS = {
    **dict.fromkeys(("true", "t", "yes", "y", "on", "1"), True),
    **dict.fromkeys(("false", "f", "no", "n", "off", "0"), False),
}
_WHOLE_NUMBER = re.compile(r"([+-]?\d{1,30})(\.0*)?")
# No keyword of a schema marks a document's text, but these names do. A list as a `path` or a
# `command` is a mistake, and must not become JSON text.
_DOCUMENT = re.compile(r"(contents?|body|text|data|json|payload)$", re.IGNORECASE)


def coerced(arguments: dict[str, Any], schema: Schema) -> dict[str, Any]:
    """`schema` has no references. A null for an argument that it doesn't know is dropped."""
    known = arguments if schema.get("additionalProperties") else schema.get("properties", {})
    given = {name: v for name, v in arguments.items() if v is not None or name in known}
    members, path = _members(given, [schema]), given.get("path")
    if isinstance(path, str) and "json" not in path.rpartition(".")[2].lower():
        # Strings in a list may be meant as the file's lines, so they must not be written as JSON.
        for name, value in given.items():
            is_lines = isinstance(value, list) and all(isinstance(item, str) for item in value)
            if is_lines and isinstance(members[name], str):
                members[name] = value
    return members


def _value(value: Any, choices: list[Schema], name: str) -> Any:
    if not _fitting(value, choices):
        readings = (other for other in _readings(value, name) if _fitting(other, choices))
        value = next(readings, value)
    fitting = _fitting(value, choices)
    if isinstance(value, dict) and fitting:
        return _members(value, fitting)
    if isinstance(value, list) and fitting and not any("prefixItems" in each for each in fitting):
        allowed = _choices([each.get("items", True) for each in fitting])
        return [_value(item, allowed, name) for item in value]
    return value


def _members(given: dict[str, Any], choices: list[Schema]) -> dict[str, Any]:
    members = {}
    for name, value in given.items():
        declaring = [choice for choice in choices if name in choice.get("properties", {})]
        parts = [choice["properties"][name] for choice in declaring] or [
            "patternProperties" in choice or choice.get("additionalProperties", True)
            for choice in choices
        ]
        allowed = _choices(parts)
        is_required = all(name in choice.get("required", ()) for choice in choices)
        if is_required or not _means_left_out(value, allowed):
            members[name] = _value(value, allowed, name)
    return members


def _means_left_out(value: object, choices: list[Schema]) -> bool:
    """Where the schema takes a null or an empty string, it may be meant to clear a field."""
    fitting = _fitting(value, choices)
    if not isinstance(value, str):
        return value is None and not fitting
    if not value.strip():
        return not any(map(_takes_blank, fitting))
    return not fitting and value in ("null", "None")


def _takes_blank(schema: Schema) -> bool:
    if "enum" in schema:
        return "" in schema["enum"]
    # A provider's pattern is never run, since it could take hours.
    fits_pattern = "^$" in schema.get("pattern", "^$")
    return fits_pattern and not schema.get("minLength") and "format" not in schema


def _readings(value: object, name: str) -> Iterator[object]:
    """Yield what a value of the wrong type may stand for, the likeliest first."""
    match value:
        case str():
            yield from _readings_of_text(value.strip())
        case bool() | int() | float():
            if isinstance(value, float) and value.is_integer():
                yield int(value)
            yield json.dumps(value)
            if value in (0, 1):
                yield bool(value)
            yield [value]
        case dict() | list() if _DOCUMENT.search(name):
            text = json.dumps(value, ensure_ascii=False, indent=2)
            yield f"{text}\n" if name == "content" else text
        case dict():
            yield [value]


def _readings_of_text(text: str) -> Iterator[object]:
    if number := _WHOLE_NUMBER.fullmatch(text):
        yield int(number[1])
    if text.lower() in _BOOLEANS:
        yield _BOOLEANS[text.lower()]
    try:
        # Not strict, since models leave line breaks in the strings unescaped.
        parsed = llm.clean_json(json.loads(text, strict=False))
    except (ValueError, RecursionError):
        parsed = text
    if not isinstance(parsed, str):
        yield parsed
    if isinstance(parsed, dict):
        yield [parsed]
    elif text and not re.search(r"^[\[{]|[,\n]", text):  # neither broken JSON nor several items
        yield [text]


def _choices(schemas: list[Any]) -> list[Schema]:
    """List the schemas that a value may meet, with `anyOf`, `oneOf` and `allOf` written out."""
    found: list[Schema] = []
    for schema in schemas:
        if not isinstance(schema, dict):
            found += [{}] if schema else []
            continue
        own = {k: v for k, v in schema.items() if k not in ("anyOf", "oneOf", "allOf")}
        branches = schema.get("anyOf") or schema.get("oneOf") or [True]
        if len(parts := schema.get("allOf", [])) == 1 and branches == [True]:
            branches = parts
        for branch in _choices(branches):
            properties = own.get("properties", {}) | branch.get("properties", {})
            found.append(own | branch | {"properties": properties})
    return found


def _fitting(value: object, choices: list[Schema]) -> list[Schema]:
    return [choice for choice in choices if _TYPES[type(value)] & _types(choice)]


def _types(schema: Schema) -> set[str]:
    if named := schema.get("type"):
        return {named} if isinstance(named, str) else set(named)
    listed = [schema["const"]] if "const" in schema else schema.get("enum", [])
    return {name for value in listed for name in _TYPES[type(value)]} or _ANY_TYPE
