"""Checking arguments against a mended schema, before they are shown for approval or sent."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator, ValidationError, validators
from referencing import Registry

from apps.connectors.schemas import Schema
from apps.text import shorten, validation_messages
from apps.tools.base import Fault

_MAX_FAULTS = 60
_STOCK = Draft202012Validator.VALIDATORS


def _additional(validator: Any, value: Any, instance: Any, schema: Schema) -> Iterator[Any]:
    if "patternProperties" not in schema:
        yield from _STOCK["additionalProperties"](validator, value, instance, schema)


# One bad pattern could hold the database's thread for hours, so patterns are left to the provider.
# So is whatever would turn a skipped pattern into a refusal.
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
        problem = ", or ".join(dict.fromkeys(str(_fault_within(each)) for each in error.context))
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


def _fault_within(error: ValidationError) -> Fault:
    """Why one branch of a choice doesn't fit, located from the value that was to fit it."""
    return _fault(error)._replace(location=tuple(error.relative_path))
