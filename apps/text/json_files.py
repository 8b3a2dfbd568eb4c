"""JSON as editors and shells save it."""

import json
from collections.abc import Callable

from apps.errors import Refusal
from apps.text.encoding import Format, detect

Pairs = list[tuple[str, object]]


def parse(content: bytes, name: str, to_object: Callable[[Pairs], object] = dict) -> object:
    """Return the value, or raise a Refusal that begins with `name` and says where it fails."""
    if not content.strip():
        raise Refusal(f"{name} is empty.")
    found = detect(content) or Format()
    try:
        text = content.removeprefix(found.bom).decode(found.encoding)
        return json.loads(text, object_pairs_hook=to_object)
    except json.JSONDecodeError as error:
        problem = f"{error.msg}: line {error.lineno}, column {error.colno}"
        if not found.encoding.startswith("utf"):
            problem += f", read as {found.encoding}; save it as UTF-8"
    except UnicodeDecodeError as error:
        problem = f"byte {error.start} is not {error.encoding}; save it as UTF-8"
    except (ValueError, RecursionError):
        problem = "it has too deep a nesting, or too long a number"
    raise Refusal(f"{name} is cut off, damaged or not JSON ({problem}).")
