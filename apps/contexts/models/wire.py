import json
from typing import Any

Json = dict[str, Any]


def to_wire(value: object) -> str:
    """Wire JSON is stored as text: `jsonb` would reorder keys, which defeats the prompt cache."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
