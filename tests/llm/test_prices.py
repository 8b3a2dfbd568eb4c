from decimal import Decimal

import pytest

from apps.llm import Price, Usage, cost

MILLION = 1_000_000


@pytest.mark.parametrize(
    ("model", "usage", "dollars"),
    [
        ("claude-sonnet-5-6", Usage(MILLION, MILLION), "12"),
        ("claude-opus-5-6", Usage(cache_write_tokens=MILLION), "5"),
        ("claude-fable-5-2", Usage(cache_read_tokens=MILLION), "0.8"),
        ("claude-haiku-5-5", Usage(100_000, 2_000), "0.011"),
        ("claude-haiku-5-5", Usage(100_000, 2_000, cache_read_tokens=10_000), "0.0555"),
    ],
)
def test_cost_counts_the_cache_and_long_prompts(model, usage, dollars):
    assert cost(model, usage) == Decimal(dollars)


def test_a_model_has_no_cost_until_it_is_given_a_price():
    assert cost("local", Usage(MILLION)) is None
    assert cost("local", Usage(MILLION), {"local": Price(Decimal(3), Decimal(9))}) == 3
