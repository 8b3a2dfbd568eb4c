"""What a card sends with Execute, or with Ask a colleague."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.http import QueryDict

from apps.errors import BadValues, Refusal
from apps.plans.models import Plan
from apps.plans.services.reviews import approval
from apps.plans.terms import Terms
from apps.plans.wording import label
from apps.web.details.form import DetailsForm


def terms(plan: Plan, data: QueryDict) -> Terms:
    """Under review a card has no fields, and names the terms that it shows."""
    if "terms" in data:
        return approval.terms_as_seen(plan, data.get("terms", ""))
    return DetailsForm(plan, data).terms


@contextmanager
def naming_bad_values(outcome: str) -> Iterator[None]:
    """The card shows what is wrong with each beside its field."""
    try:
        yield
    except BadValues as bad:
        raise Refusal(f"{outcome} Check: {', '.join(map(label, bad.fields))}.") from None
