"""A provider's JSON schema: rewriting it for the Messages API, and checking arguments by it."""

from collections.abc import Iterator
from itertools import islice
from typing import Any
from urllib.parse import unquote

from jsonschema import Draft202012Validator, FormatChecker, SchemaError, ValidationError, validators
from referencing import Registry

from apps.text import shorten, validation_messages
from apps.tools.base import Fault

MAX_DEPTH = 32
MAX_PARTS = 2000

Schema = dict[str, Any]

_HOLD_NAMED_SCHEMAS = {"properties", "patternProperties", "dependentSchemas"}
_HOLD_SCHEMAS = {
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else", "contentSchema"),
    *("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames"),
}
_DROPPED = {"$ref", "$dynamicRef", "$schema", "$id", "$anchor", "$defs", "definitions"}
_CHOICES = ("anyOf", "oneOf")

_MAX_FAULTS = 60
_STOCK = Draft202012Validator.VALIDATORS


class Unfit(Exception):
    """One tool can't be offered. The text completes "It was left out, because …"."""


def mend(given: object) -> Schema:
    """Return a draft 2020-12 object schema with no reference, and no choice at its top."""
    if not isinstance(given, dict | None):
        raise Unfit("its schema is not a JSON object")
    schema = _Copier(given).copy(given or {}, 0, ("#",))
    try:
        # Patterns are ECMAScript's, so Python's `re` is no judge of them.
        Draft202012Validator.check_schema(schema, format_checker=FormatChecker(()))
    except SchemaError as error:
        raise Unfit(f"its schema is not valid at {error.json_path}") from None
    schema = _flatten(schema)
    if not _takes_objects(schema):
        raise Unfit("its arguments are not a JSON object")
    return schema | {"type": "object"}


class _Copier:
    """Writes references out in place, so that nothing is ever fetched or followed in a circle."""

    def __init__(self, root: object) -> None:
        self._root = root
        self._parts = 0

    def copy(self, node: Any, depth: int, enclosing: tuple[str, ...]) -> Any:
        self._parts += 1
        if depth > MAX_DEPTH or self._parts > MAX_PARTS:
            raise Unfit(f"its schema has over {MAX_DEPTH} levels or {MAX_PARTS:,} parts")
        if isinstance(node, list):
            return [self.copy(item, depth + 1, enclosing) for item in node]
        if not isinstance(node, dict):
            return node
        schema = {}
        if (reference := node.get("$ref")) is not None and reference not in enclosing:
            schema = self.copy(self._resolve(reference), depth + 1, (*enclosing, reference))
        for key, value in _modernise(node).items():
            if key in _HOLD_NAMED_SCHEMAS and isinstance(value, dict):
                named = {name: self.copy(v, depth + 1, enclosing) for name, v in value.items()}
                schema[key] = named | schema[key] if isinstance(schema.get(key), dict) else named
            elif key in _HOLD_SCHEMAS:
                schema[key] = self.copy(value, depth + 1, enclosing)
            elif key not in _DROPPED:
                schema[key] = value
        return schema

    def _resolve(self, reference: object) -> Schema:
        if not isinstance(reference, str) or not reference.startswith("#/"):
            raise Unfit("its schema refers to another document")
        node: Any = self._root
        try:
            for step in unquote(reference).split("/")[1:]:
                key = step.replace("~1", "/").replace("~0", "~")
                node = node[int(key) if isinstance(node, list) else key]
        except (LookupError, TypeError, ValueError):
            raise Unfit("its schema refers to a part that it lacks") from None
        return node if isinstance(node, dict) else {}


def _modernise(node: Schema) -> Schema:
    """Rewrite what only older drafts allow, and drop the nulls that some generators leave."""
    schema = {k: v for k, v in node.items() if v is not None or k in ("const", "default")}
    if isinstance(schema.get("items"), list):
        schema["prefixItems"] = schema.pop("items")
        schema["items"] = schema.pop("additionalItems", True)
    for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(schema.get(exclusive), bool) and schema.pop(exclusive) and bound in schema:
            schema[exclusive] = schema.pop(bound)
    if isinstance(schema.get("required"), bool):
        del schema["required"]
    return schema


def _flatten(schema: Schema) -> Schema:
    """Gather the arguments of every branch. Which of them go together is left to the provider."""
    flat = {key: value for key, value in schema.items() if key not in ("allOf", *_CHOICES)}
    properties = {name: _as_object(part) for name, part in schema.get("properties", {}).items()}
    required = list(schema.get("required", []))
    for choices in _choices(schema):
        for name, part in _either(choices).items():
            properties[name] = part | properties.get(name, {})
        needs = [choice.get("required", []) for choice in choices]
        required += [name for name in needs[0] if all(name in need for need in needs)]
        if any(set(need) - set(required) for need in needs):
            hint = " or ".join(f"({', '.join(need)})" for need in needs)
            flat["description"] = f"{flat.get('description', '')} Give {hint}.".lstrip()
    flat["properties"] = properties
    return flat | {"required": list(dict.fromkeys(required))} if required else flat


def _choices(schema: Schema) -> list[list[Schema]]:
    """Each `allOf` branch is a choice of one."""
    groups = [[part] for part in schema.get("allOf", [])] + [schema.get(k) for k in _CHOICES]
    choices = [
        [_flatten(part) for part in map(_as_object, group) if _takes_objects(part)]
        for group in filter(None, groups)
    ]
    if not all(choices):
        raise Unfit("its arguments are not a JSON object")
    return choices


def _either(choices: list[Schema]) -> dict[str, Schema]:
    found: dict[str, list[Schema]] = {}
    for choice in choices:
        for name, part in choice["properties"].items():
            if part not in found.setdefault(name, []):
                found[name].append(part)
    return {
        name: parts[0] if len(parts) == 1 else {"anyOf": parts} for name, parts in found.items()
    }


def _as_object(schema: Schema | bool) -> Schema:
    return schema if isinstance(schema, dict) else {} if schema else {"not": {}}


def _takes_objects(schema: Schema) -> bool:
    return "object" in schema.get("type", "object")


def _additional(validator: Any, value: Any, instance: Any, schema: Schema) -> Iterator[Any]:
    if "patternProperties" not in schema:
        yield from _STOCK["additionalProperties"](validator, value, instance, schema)


# One bad pattern could block the database's thread for hours, so only the provider checks patterns.
# Keywords such as `not` are skipped too, since they would turn a skipped pattern into a refusal.
_SKIPPED = ("pattern", "patternProperties", "unevaluatedProperties", "not", "if", "contains")
_Validator = validators.extend(  # type: ignore[no-untyped-call]
    Draft202012Validator,
    dict.fromkeys(_SKIPPED, lambda *_: ())
    | {"oneOf": _STOCK["anyOf"], "additionalProperties": _additional},
)


def without_stray_nulls(schema: Schema, arguments: dict[str, Any]) -> dict[str, Any]:
    """Models send null for an argument that they mean to leave out, but it can also clear one."""
    properties = schema["properties"]
    return {
        name: value
        for name, value in arguments.items()
        if value is not None or not any(_errors(properties.get(name, False), None))
    }


def faults(schema: Schema, arguments: dict[str, Any]) -> list[Fault]:
    return list(dict.fromkeys(map(_fault, islice(_errors(schema, arguments), _MAX_FAULTS))))


def _errors(schema: Schema | bool, value: object) -> Iterator[ValidationError]:
    yield from _Validator(schema, registry=Registry()).iter_errors(value)


def _fault(error: ValidationError) -> Fault:
    about_names = error.validator in ("required", "additionalProperties")
    if about_names:
        problem = _wrong_names(error)
    elif error.context:
        # Say why each branch of the choice doesn't fit, with locations relative to the value.
        branches = (_fault(e)._replace(location=tuple(e.relative_path)) for e in error.context)
        problem = ", or ".join(dict.fromkeys(map(str, branches)))
    else:
        problem = validation_messages.from_keyword(str(error.validator), error.validator_value)
    return Fault(tuple(error.absolute_path), shorten(problem, 300), about_names)


def _wrong_names(error: Any) -> str:
    """Worded as for agentchat's own tools."""
    if error.validator == "required":
        missing = (name for name in error.validator_value if name not in error.instance)
        return "; ".join(f"{name} is missing" for name in missing)
    unknown = (name for name in error.instance if name not in error.schema.get("properties", {}))
    return "; ".join(f"{name} is not an argument" for name in unknown)
