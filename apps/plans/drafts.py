"""Reading a plan that a person wrote. A refusal names each wrong field, as in `steps.0.check`."""

from collections.abc import Callable, Iterable

from pydantic import ValidationError

from apps import llm
from apps.contexts.models import Json
from apps.errors import BadValues, Refusal
from apps.plans.validation import InvalidPlan
from apps.text import clean, shorten, validation_messages
from apps.tools.base import Location
from apps.tools.planning import CREATE_PLAN, Proposal

_MAX_FIELDS = 20
_PROBLEM_CHARACTERS = 600


def read(given: Json, checked: Callable[[Proposal], Proposal]) -> Proposal:
    """Return the plan with its defaults. `checked` validates its graph and its tools."""
    try:
        return checked(Proposal.model_validate(CREATE_PLAN.coerced(llm.clean_json(given))))
    except ValidationError as error:
        faults = ((each["loc"], validation_messages.from_pydantic(each)) for each in error.errors())
        raise refusal(faults) from None
    except InvalidPlan as error:
        raise refusal(error.fields.items()) from None
    except ValueError as error:
        raise Refusal(f"The plan was not accepted. {error}") from None


def refusal(faults: Iterable[tuple[Location, str]]) -> BadValues:
    fields = {}
    for location, problem in list(faults)[:_MAX_FIELDS]:
        sentence = f"{problem[:1].upper()}{problem[1:].rstrip('.')}."
        name = ".".join(str(part)[:100] for part in location)
        fields[clean(name)] = shorten(sentence, _PROBLEM_CHARACTERS)
    return BadValues(fields)
