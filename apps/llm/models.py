"""What a model can do, as far as the Models API tells."""

from dataclasses import dataclass

# Small enough for every model since Claude 4, and large enough to write a long file.
DEFAULT_MAX_OUTPUT = 32_000


@dataclass(frozen=True)
class Abilities:
    """The defaults are what is assumed of a model that the service does not describe."""

    window: int | None = None
    max_output: int = DEFAULT_MAX_OUTPUT
    thinks: bool = True


def read_abilities(description: object) -> Abilities:
    """Take what is usable from a Models API answer, whatever its shape."""
    if not isinstance(description, dict):
        return Abilities()
    return Abilities(
        window=_positive(description.get("max_input_tokens")),
        max_output=_positive(description.get("max_tokens")) or DEFAULT_MAX_OUTPUT,
        thinks=_thinks(description.get("capabilities")),
    )


def _positive(value: object) -> int | None:
    return value if isinstance(value, int) and value > 0 else None


def _thinks(capabilities: object) -> bool:
    match capabilities:
        case {"thinking": {"supported": False} | {"types": {"adaptive": {"supported": False}}}}:
            return False
    return True
