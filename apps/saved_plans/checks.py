"""What must hold for a template whoever uses it. A user's own rights are checked at each use."""

from pydantic import ConfigDict, ValidationError

from apps import llm, toolbox
from apps.contexts.models import Json
from apps.errors import Refusal, TooLarge
from apps.plans import validation
from apps.text import clean, shorten
from apps.tools import schema
from apps.tools.base import Arguments, Signature, ToolError
from apps.tools.conversation import ASK_USER
from apps.tools.planning import CREATE_PLAN, Proposal

MAX_NAME = 100
MAX_CHARACTERS = 100_000
_FAULT_CHARACTERS = 2000
_PLANNABLE = {n: t for n, t in toolbox.BUILT_IN.items() if t.permissions or t is ASK_USER}


class _Anything(Arguments):
    """A provider's tool has a schema only for a user who has connected it."""

    model_config = ConfigDict(extra="allow")


def name(typed: str) -> str:
    if not (text := " ".join(clean(typed).split())):
        raise Refusal("The template has no name. Give it one.")
    if len(text) > MAX_NAME:
        raise Refusal(f"A name can have {MAX_NAME} characters; this one has {len(text):,}.")
    return text


def proposal(given: Json) -> Proposal:
    """Return the plan with its defaults filled in, or refuse with its faults."""
    try:
        parsed = Proposal.model_validate(CREATE_PLAN.coerced(llm.clean_json(given)))
    except ValidationError as error:
        faults = shorten(schema.faults(error, Proposal), _FAULT_CHARACTERS)
        raise Refusal(f"The plan was not accepted. {faults}") from None
    except ValueError as error:
        raise Refusal(f"The plan was not accepted. {error}") from None
    try:
        return checked(parsed)
    except ToolError as error:
        raise Refusal(in_a_line(error)) from None


def checked(plan: Proposal) -> Proposal:
    names = (name for step in plan.steps for name in step.tool_names)
    provided = {name: Signature(name, _Anything, frozenset()) for name in names if "__" in name}
    tools = _PLANNABLE | provided
    return validation.checked(validation.coerced(plan, tools), tools, network=True)


def as_stored(plan: Proposal) -> str:
    if len(text := plan.model_dump_json(exclude_defaults=True)) > MAX_CHARACTERS:
        raise TooLarge(
            f"The plan has {len(text):,} characters, and a template can have {MAX_CHARACTERS:,}. "
            "Turn its long values into placeholders."
        )
    return text


def in_a_line(error: ToolError) -> str:
    return shorten(" ".join(str(error).split()), _FAULT_CHARACTERS)
