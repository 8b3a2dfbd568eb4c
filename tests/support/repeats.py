import pytest


def first_is_quick(cases):
    """For a costly test with many seeds or forms: all cases but the first are marked as slow."""
    first, *others = (case if isinstance(case, tuple) else (case,) for case in cases)
    return [pytest.param(*first), *(pytest.param(*case, marks=pytest.mark.slow) for case in others)]
