"""JSON from the model, made safe to store and to send back."""

import json
import math
from typing import Any

from apps.text import clean

Json = dict[str, Any]
MAX_DEPTH = 100


def clean_json(value: Any, depth: int = 0) -> Any:
    """Return a copy with clean strings. Raise ValueError for NaN, infinity or absurd nesting."""
    if depth > MAX_DEPTH:
        raise ValueError("The value is nested too deeply.")
    match value:
        case str():
            return clean(value)
        case dict():
            return {clean(key): clean_json(item, depth + 1) for key, item in value.items()}
        case list():
            return [clean_json(item, depth + 1) for item in value]
        case float() if not math.isfinite(value):
            raise ValueError("JSON has no such number.")
    return value


def parse_object(source: str) -> Json | None:
    """Return the clean object that `source` spells out in full, or None. Nothing is repaired."""
    try:
        value = clean_json(json.loads(source))
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
