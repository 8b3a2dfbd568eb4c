"""What a call costs. The Models API gives no prices, so they are listed here.

Anthropic's list is at https://platform.claude.com/docs/en/about-claude/pricing.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal

from .reply import Usage

_CACHE_WRITE_FACTOR = Decimal("1.25")  # for the five-minute cache
_SEARCH_USD = Decimal("0.01")
_ALIASES = {
    "claude-haiku-4-5-20251001": "claude-haiku-4-5",
    "claude-opus-4-5-20251101": "claude-opus-4-5",
}


@dataclass(frozen=True)
class Price:
    """US dollars per million tokens; `long_factor` times that past a `long_prompt` of tokens.

    A token read from the cache costs `cache_read_factor` times one of input.
    """

    input: Decimal
    output: Decimal
    long_prompt: int = 0
    long_factor: Decimal = Decimal(1)
    cache_read_factor: Decimal = Decimal("0.1")

    @classmethod
    def table(cls, given: Mapping[str, tuple[Decimal, Decimal]]) -> Mapping[str, "Price"]:
        """The listed prices, with the operator's for input and output on top.

        An operator's price holds for a prompt of any length, and keeps the model's cache discount.
        """
        own = {
            model: cls(*pair, cache_read_factor=PRICES.get(model, cls).cache_read_factor)
            for model, pair in given.items()
        }
        return {**PRICES, **_with_dated_ids(own)}


def _with_dated_ids(prices: Mapping[str, Price]) -> Mapping[str, Price]:
    """Give each dated id its alias's price, unless it has one of its own."""
    inherited = {dated: prices[alias] for dated, alias in _ALIASES.items() if alias in prices}
    return {**inherited, **prices}


PRICES: Mapping[str, Price] = _with_dated_ids(
    {
        "claude-fable-5-2": Price(Decimal(8), Decimal(40), cache_read_factor=Decimal("0.025")),
        "claude-fable-5-1": Price(Decimal(10), Decimal(50), cache_read_factor=Decimal("0.025")),
        "claude-fable-5": Price(Decimal(10), Decimal(50)),
        "claude-mythos-5-2": Price(Decimal(8), Decimal(40), cache_read_factor=Decimal("0.025")),
        "claude-mythos-5-1": Price(Decimal(10), Decimal(50), cache_read_factor=Decimal("0.025")),
        "claude-mythos-5": Price(Decimal(10), Decimal(50)),
        "claude-opus-5-6": Price(Decimal(4), Decimal(20), cache_read_factor=Decimal("0.05")),
        "claude-opus-5-5": Price(Decimal(4), Decimal(20), cache_read_factor=Decimal("0.05")),
        "claude-opus-5": Price(Decimal(5), Decimal(25)),
        "claude-opus-4-8": Price(Decimal(5), Decimal(25)),
        "claude-opus-4-7": Price(Decimal(5), Decimal(25)),
        "claude-opus-4-6": Price(Decimal(5), Decimal(25)),
        "claude-opus-4-5": Price(Decimal(5), Decimal(25)),
        "claude-sonnet-5-6": Price(Decimal(2), Decimal(10), cache_read_factor=Decimal("0.05")),
        "claude-sonnet-5-5": Price(Decimal(2), Decimal(10), cache_read_factor=Decimal("0.05")),
        "claude-sonnet-5": Price(Decimal(2), Decimal(10)),
        "claude-sonnet-4-6": Price(Decimal(3), Decimal(15)),
        "claude-haiku-5-5": Price(Decimal("0.10"), Decimal("0.50"), 100_000, Decimal(5)),
        "claude-haiku-4-5": Price(Decimal(1), Decimal(5)),
    }
)
KNOWN_MODELS = [model for model in PRICES if model not in _ALIASES]


def cost(model: str, usage: Usage, prices: Mapping[str, Price] = PRICES) -> Decimal | None:
    """Return the cost in US dollars, or None for a model with no price."""
    if (price := prices.get(model)) is None:
        return None
    weighted_input = (
        usage.input_tokens
        + usage.cache_write_tokens * _CACHE_WRITE_FACTOR
        + usage.cache_read_tokens * price.cache_read_factor
    )
    factor = price.long_factor if usage.prompt_tokens > price.long_prompt else 1
    tokens = (weighted_input * price.input + usage.output_tokens * price.output) * factor
    return tokens / 1_000_000 + usage.web_searches * _SEARCH_USD
