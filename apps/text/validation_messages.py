"""What is wrong with a value, in words for people, whichever validator found it.

Each message is a clause with no capital and no full stop, to follow the value's name and a colon.
"""

from collections.abc import Mapping
from typing import Any

_KINDS = {
    "array": "a list",
    "boolean": "true or false",
    "date": "a date, such as 2027-03-22",
    "datetime": "a date and a time, such as 2027-03-22T14:00",
    "integer": "a whole number",
    "null": "null",
    "number": "a number",
    "object": "a JSON object",
    "string": "text",
    "uuid": "an id",
}
# By JSON Schema's keywords.
_BOUNDS = {
    "maximum": "it must be at most {}",
    "minimum": "it must be at least {}",
    "exclusiveMaximum": "it must be less than {}",
    "exclusiveMinimum": "it must be more than {}",
    "multipleOf": "it must be a multiple of {}",
    "maxLength": "it can have at most {} character{s}",
    "minLength": "it must have at least {} character{s}",
    "maxItems": "it can have at most {} item{s}",
    "minItems": "it must have at least {} item{s}",
    "maxProperties": "it can have at most {} field{s}",
    "minProperties": "it must have at least {} field{s}",
}
_PYDANTIC_BOUNDS = {
    "less_than_equal": ("maximum", "le"),
    "greater_than_equal": ("minimum", "ge"),
    "less_than": ("exclusiveMaximum", "lt"),
    "greater_than": ("exclusiveMinimum", "gt"),
    "multiple_of": ("multipleOf", "multiple_of"),
    "string_too_long": ("maxLength", "max_length"),
    "string_too_short": ("minLength", "min_length"),
    "too_long": ("maxItems", "max_length"),
    "too_short": ("minItems", "min_length"),
}
_PYDANTIC_OTHERS = {
    "missing": "it is required",
    "extra_forbidden": "there is no such field",
    "json_invalid": "it is not valid JSON",
    "recursion_loop": "it is nested too deeply",
    "string_pattern_mismatch": "it is not in the expected form",
    "string_unicode": "it holds a character that is not valid Unicode",
    "int_parsing_size": "it is too large",
    "timezone_aware": "it needs a time zone, such as +01:00",
    "literal_error": "it must be {expected}",
    "enum": "it must be {expected}",
    "union_tag_invalid": "its {discriminator} must be one of {expected_tags}",
    "union_tag_not_found": "its {discriminator} is missing",
    "decimal_max_places": "it can have at most {decimal_places} decimal places",
    "decimal_max_digits": "it can have at most {max_digits} digits",
    "decimal_whole_digits": "it can have at most {whole_digits} digits before the point",
}
# By the first word of an error's type, as in `int_parsing` and `int_type`.
_PYDANTIC_KINDS = {
    **{kind: kind for kind in _KINDS},
    **dict.fromkeys(("list", "tuple", "set"), "array"),
    **dict.fromkeys(("dict", "mapping", "model", "dataclass"), "object"),
    **dict.fromkeys(("float", "decimal", "finite"), "number"),
    "bool": "boolean",
    "int": "integer",
}
_DJANGO_BOUNDS = {
    "max_value": "maximum",
    "min_value": "minimum",
    "step_size": "multipleOf",
    "max_length": "maxLength",
    "min_length": "minLength",
}
_DJANGO_DIGITS = {
    "max_decimal_places": "it can have at most {max} decimal places",
    "max_digits": "it can have at most {max} digits",
    "max_whole_digits": "it can have at most {max} digits before the point",
}


def from_django(code: str | None, params: Mapping[str, Any]) -> str | None:
    """Word a form's error about a bound. Return None for the others, which are plain already."""
    if code in _DJANGO_BOUNDS:
        return from_keyword(_DJANGO_BOUNDS[code], params["limit_value"])
    return _DJANGO_DIGITS[code].format_map(params) if code in _DJANGO_DIGITS else None


def from_pydantic(error: Mapping[str, Any]) -> str:
    """Word one item of `ValidationError.errors()`."""
    name, context = error["type"], error.get("ctx", {})
    if name in _PYDANTIC_BOUNDS:
        keyword, key = _PYDANTIC_BOUNDS[name]
        return from_keyword(keyword, context[key])
    if name in _PYDANTIC_OTHERS:
        return _PYDANTIC_OTHERS[name].format_map(context)
    if name == "value_error":  # raised by a check of ours, in words of its own
        return str(error["msg"]).removeprefix("Value error, ").rstrip(".")
    kind = _PYDANTIC_KINDS.get(name.partition("_")[0])
    return from_keyword("type" if kind else "", kind)


def from_keyword(keyword: str, value: Any) -> str:
    """Word the breach of one keyword of a JSON schema, such as `"maximum": 5`."""
    match keyword:
        case "minLength" | "minItems" if value == 1:
            return "it can't be empty"
        case _ if keyword in _BOUNDS:
            shown = f"{value:,}" if isinstance(value, int | float) else value
            return _BOUNDS[keyword].format(shown, s="" if value == 1 else "s")
        case "type":
            kinds = [value] if isinstance(value, str) else value
            return f"it must be {' or '.join(_KINDS[kind] for kind in kinds)}"
        case "enum":
            return f"it must be one of: {', '.join(map(str, value))}"
        case "const":
            return f"it must be {value}"
        case "uniqueItems":
            return "it can't have the same item twice"
    return "it is not in the expected form"
