"""What a call costs. The Models API gives no prices, so they are listed here."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal

from .reply import Usage

_CACHE_WRITE_FACTOR = Decimal("1.25")
_CACHE_READ_FACTOR = Decimal("0.1")


@dataclass(frozen=True)
class Price:
    """US dollars per million tokens; `long_factor` times that past a `long_prompt` of tokens."""

    input: Decimal
    output: Decimal
    long_prompt: int = 0
    long_factor: Decimal = Decimal(1)

    @classmethod
    def table(cls, given: Mapping[str, tuple[Decimal, Decimal]]) -> Mapping[str, "Price"]:
        """The listed prices, with the operator's for input and output on top."""
        return {**PRICES, **{model: cls(*pair) for model, pair in given.items()}}


PRICES: Mapping[str, Price] = {
    "claude-fable-5-2": Price(Decimal(8), Decimal(40)),
    "claude-opus-5-6": Price(Decimal(4), Decimal(20)),
    "claude-sonnet-5-6": Price(Decimal(2), Decimal(10)),
    "claude-haiku-5-5": Price(Decimal("0.10"), Decimal("0.50"), 100_000, Decimal(5)),
}


def cost(model: str, usage: Usage, prices: Mapping[str, Price] = PRICES) -> Decimal | None:
    """Return the cost in US dollars, or None for a model with no price.

    Some models read the cache for less than a tenth of the input price, so this is an upper bound.
    """
    if (price := prices.get(model)) is None:
        return None
    weighted_input = (
        usage.input_tokens
        + usage.cache_write_tokens * _CACHE_WRITE_FACTOR
        + usage.cache_read_tokens * _CACHE_READ_FACTOR
    )
    factor = price.long_factor if usage.prompt_tokens > price.long_prompt else 1
    return (weighted_input * price.input + usage.output_tokens * price.output) * factor / 1_000_000
