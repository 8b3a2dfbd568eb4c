"""Showing a tool's arguments to the model, and telling it what it got wrong."""

from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import ErrorDetails, core_schema

from apps.text import validation_messages

_MAX_FAULTS = 10
_BEYOND_REAL_USE = 2**31


class _Compact(GenerateJsonSchema):
    """Leaves out what costs tokens on every call and tells the model nothing."""

    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        return {k: v for k, v in super().str_schema(schema).items() if k != "maxLength"}

    def int_schema(self, schema: core_schema.IntSchema) -> JsonSchemaValue:
        shown = super().int_schema(schema)
        return {k: v for k, v in shown.items() if k != "maximum" or v < _BEYOND_REAL_USE}

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        if schema.get("default") in (None, "") or schema.get("default") is False:
            return self.generate_inner(schema["schema"])
        return super().default_schema(schema)


def input_schema(model: type[BaseModel]) -> dict[str, Any]:
    """Return a JSON schema without titles or nulls. Nested models are written out in place."""
    schema = model.model_json_schema(schema_generator=_Compact)
    definitions = schema.pop("$defs", {})
    for part in (schema, *definitions.values()):
        part.pop("title", None)
    inlined: dict[str, Any] = _inline(schema, definitions, ())
    inlined.pop("description", None)
    return inlined


def shortened(node: Any, *, keep_bounds: bool) -> Any:
    """Leave out the rules that a model seldom breaks. If it does, the call's error names them."""
    if not isinstance(node, dict):
        return node
    return {
        key: shortened(value, keep_bounds=keep_bounds)
        for key, value in node.items()
        if (key, value) != ("additionalProperties", False)
        and (keep_bounds or key not in ("minLength", "maxItems"))
    }


def faults(error: ValidationError, model: type[BaseModel]) -> str:
    """Name each wrong or missing argument, and then all that the tool takes."""
    schema = input_schema(model)
    required = schema.get("required", ())
    expected = ", ".join(
        f"{name} ({spec.get('type', 'any')}{'' if name in required else ', optional'})"
        for name, spec in schema["properties"].items()
    )
    found = "; ".join(map(_fault, error.errors()[:_MAX_FAULTS]))
    return f"{found}. It takes: {expected or 'no arguments'}."


def _fault(error: ErrorDetails) -> str:
    name = ".".join(map(str, error["loc"])) or "the arguments"
    if error["type"] == "missing":
        return f"{name} is missing"
    if error["type"] == "extra_forbidden":
        return f"{name} is not an argument"
    return f"{name}: {validation_messages.from_pydantic(error)}"


def _inline(node: Any, definitions: dict[str, Any], enclosing: tuple[str, ...]) -> Any:
    if isinstance(node, list):
        return [_inline(item, definitions, enclosing) for item in node]
    if not isinstance(node, dict):
        return node
    rest = {k: _inline(v, definitions, enclosing) for k, v in node.items() if k != "$ref"}
    if "$ref" not in node:
        return rest
    name = node["$ref"].rpartition("/")[2]
    if name in enclosing:
        # A model that contains itself can't be written out to the end.
        return {"type": "object"} | rest
    return _inline(definitions[name], definitions, (*enclosing, name)) | rest
