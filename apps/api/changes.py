from uuid import UUID

from ninja import Body, Router, Schema
from pydantic import ConfigDict

from apps.api.base import ApiRequest, Strict, Text
from apps.changes import reverting, undoing
from apps.contexts import access
from apps.contexts.models import Context
from apps.errors import Missing, Refusal
from apps.plans import access as plans
from apps.plans.models import Step

router = Router(tags=["changes"])


class Choice(Strict):
    # Strict, because a misspelt name would otherwise undo the whole of the last turn.
    model_config = ConfigDict(coerce_numbers_to_str=True)

    plan_id: UUID | None = None
    step_id: Text | None = None


class File(Strict):
    path: Text


class Touched(Schema):
    files: list[str]


@router.post("/{context_id}/undo", response=Touched)
def undo(request: ApiRequest, context_id: UUID, body: Body[Choice] = Choice()) -> Touched:  # noqa: B008
    """A step, or else the last turn that changed files and still stands."""
    context = access.context(request.auth, context_id)
    return Touched(files=undoing.undo(context, request.auth, step=_step(context, body)))


@router.post("/{context_id}/redo", response=Touched)
def redo(request: ApiRequest, context_id: UUID, body: Body[Choice] = Choice()) -> Touched:  # noqa: B008
    """A step, or else what was undone last."""
    context = access.context(request.auth, context_id)
    return Touched(files=undoing.redo(context, request.auth, step=_step(context, body)))


@router.post("/{context_id}/revert", response=Touched)
def revert(request: ApiRequest, context_id: UUID, body: File) -> Touched:
    """Make one changed file as it is in the source. Undo takes that back."""
    context = access.context(request.auth, context_id)
    return Touched(files=reverting.revert(context, request.auth, body.path).files)


def _step(context: Context, choice: Choice) -> Step | None:
    if choice.plan_id is None and choice.step_id is None:
        return None
    if choice.plan_id is None or choice.step_id is None:
        raise Refusal("Name a step with both plan_id and step_id, or give neither for a turn.")
    plan = plans.plan(context.owner, choice.plan_id)
    for step in plan.steps.filter(plan__context=context):
        if step.spec.id == choice.step_id:
            return step
    raise Missing("There is no such step in this conversation.")
