"""From what a person typed to a value of the type that a tool takes."""

import json
import re
from datetime import timedelta, tzinfo

from apps import llm
from apps.contexts.models import Json
from apps.errors import Refusal
from apps.plans.placeholders import schemas
from apps.plans.placeholders.marks import Use
from apps.text import parsing


def read(given: object, use: Use, zone: tzinfo) -> object:
    """Return the value for this use. `given` is text as typed, or already of the schema's type."""
    if not (text := as_text(given)).strip():
        raise Refusal("Fill this in.")
    if text.strip() == use.written and not use.keepable:
        raise Refusal("This is still the placeholder. Type a value.")
    if use.keepable and "\n" in text:
        return text  # in a file, indentation and the last line's end matter
    if not use.whole:
        use.rule(text.strip())
        return text.strip()
    return _typed(given, use.schema, unit(use), zone)


def unit(use: Use) -> timedelta | None:
    return schemas.unit_of_time(use.schema, str(use.location[-1]))


def as_text(given: object) -> str:
    if isinstance(given, list) and not any(isinstance(item, list | dict) for item in given):
        return ", ".join(map(as_text, given))
    if given is None or isinstance(given, str):
        return given or ""
    return json.dumps(given, ensure_ascii=False)


def _typed(given: object, schema: Json, unit: timedelta | None, zone: tzinfo) -> object:
    text = as_text(given).strip()
    match schemas.kind(schema):
        case "moment":
            return parsing.moment(text, zone).isoformat()
        case "day":
            return parsing.day(text).isoformat()
        case "time":
            return parsing.time_of_day(text).isoformat()
        case "boolean":
            return parsing.yes_or_no(text)
        case "number":
            return _number(given, schema, unit)
        case "choice":
            return _choice(text, schema["enum"])
        case "address" | "addresses" as kind:
            return _addresses(text, many=kind == "addresses")
        case "list":
            items = given if isinstance(given, list) else _split(text)
            return [_typed(item, schemas.of_item(schema), unit, zone) for item in items]
        case "json":
            return _json(text) if isinstance(given, str) else given
    if isinstance(given, list | dict) and "type" in schema:
        raise Refusal("This takes text.")
    return text if "type" in schema or isinstance(given, str) else given


def _number(given: object, schema: Json, unit: timedelta | None) -> float:
    text = as_text(given)
    if isinstance(given, int | float) and not isinstance(given, bool):
        number = given
    else:
        exact = parsing.length(text, unit) if unit else parsing.number(text)
        number = int(exact) if exact == int(exact) else float(exact)
    if schema.get("type") == "integer" and number != int(number):
        raise Refusal(f"This takes a whole number, and “{text.strip()}” comes to {number:g}.")
    return int(number) if schema.get("type") == "integer" else number


def _choice(text: str, options: list[object]) -> object:
    for same in (str, str.casefold):
        for option in options:
            if same(as_text(option)) == same(text):
                return option
    raise Refusal(f"Choose one of: {as_text(options)}.")


def _addresses(text: str, *, many: bool) -> list[str] | str:
    if not (found := parsing.addresses(text)):
        raise Refusal("Give an e-mail address.")
    if not many and len(found) > 1:
        raise Refusal(f"This takes one address, not {len(found)}.")
    return found if many else found[0]


def _split(text: str) -> list[str]:
    """With one item on each line, an item can hold commas."""
    items = text.splitlines() if "\n" in text else re.split("[,;]", text)
    return [item for item in items if item.strip()]


def _json(text: str) -> object:
    if (found := llm.parse_object(f'{{"value": {text}}}')) is None or len(found) > 1:
        raise Refusal("This takes JSON, and what is here is not valid JSON.")
    return found["value"]
