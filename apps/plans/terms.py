"""A plan's terms, which its approver chooses: the steps left out, the values and the budget."""

import hashlib
import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Self

from django.conf import settings

from apps import llm, toolbox
from apps.accounts.models import User
from apps.audit import trail
from apps.calendars import tools as calendar
from apps.contexts.models import to_wire
from apps.errors import BadValues, Refusal
from apps.plans import keeping, wording
from apps.plans.models import Plan, Step
from apps.plans.placeholders import fields
from apps.plans.placeholders.filling import Filler
from apps.plans.services import progress
from apps.text import clean, dollars, parsing
from apps.tools.planning import PlannedStep, Proposal

MIN_BUDGET, MAX_BUDGET = Decimal("0.0001"), Decimal(100_000)


@dataclass(frozen=True)
class Terms:
    """The terms as a person entered them. `store` validates them."""

    skip: Collection[str] = ()
    values: Mapping[str, object] = field(default_factory=dict)
    budget_usd: str = ""

    @classmethod
    def under_review(cls, plan: Plan) -> Self:
        return cls(**json.loads(plan.terms_json or "{}"))

    @classmethod
    def to_start_from(cls, plan: Plan) -> Self:
        """The terms that were last entered for the plan, or that came to it with an edit."""
        if text := plan.given_json or plan.terms_json:
            return cls(**json.loads(text))
        if not plan.started_at:
            before = (
                cls.to_start_from(plan.previous) if plan.previous and plan.is_revision else cls()
            )
            return cls((), before.values, default_budget(plan))
        # Earlier releases kept only what the terms came to.
        skip = [step.spec.id for step in plan.steps.all() if step.unticked]
        return cls(skip, plan.values, f"{plan.budget_usd.normalize():f}" if plan.budget_usd else "")

    def as_dict(self) -> dict[str, object]:
        return {
            "skip": sorted(self.skip),
            "values": dict(self.values),
            "budget_usd": self.budget_usd,
        }

    def as_json(self) -> str:
        return clean(to_wire(self.as_dict()))


def store(plan: Plan, terms: Terms, revision: int) -> str:
    """Validate the terms and save them on the plan. Return a digest of exactly what would run."""
    clear(plan, revision)
    steps = list(plan.steps.all())
    left = _untick(steps, set(terms.skip), revision)
    _fill_in(plan, left, terms.values)
    plan.allowed_usd = plan.budget_usd = checked_budget(terms.budget_usd)
    plan.given_json = terms.as_json()
    plan.save()
    # Calendar tools read times in the owner's zone, so another zone means other calls.
    has_times = {tool.name for tool in calendar.TOOLS}.intersection(plan.tools_needed)
    meaning = [
        [step.spec.model_dump() for step in left],
        str(plan.budget_usd and plan.budget_usd.normalize()),
        plan.context.owner.zone.key if has_times else "",
    ]
    return hashlib.sha256(json.dumps(meaning, sort_keys=True).encode()).hexdigest()


def after_edit(
    plan: Plan,
    proposal: Proposal,
    skip: Collection[str] | None = None,
    values: Mapping[str, object] | None = None,
    budget_usd: str | None = None,
) -> Terms:
    """Return the terms that an edit starts from: the plan's own, with these corrections.

    A value may still be missing, since the new version's form asks for it.
    """
    was, owner = Terms.to_start_from(plan), plan.context.owner
    if skip is None:
        pairs = keeping.pair(plan.steps.all(), proposal.steps)
        skip = [id for id, old in pairs.items() if old.spec.id in was.skip]
    _check_ids(set(skip), proposal.steps)
    if budget_usd is not None:
        checked_budget(budget_usd)
    elif plan.needs_no_model and not all(step.calls for step in proposal.steps):
        budget_usd = was.budget_usd or suggested_budget()

    placeholders = fields.of(proposal.steps, toolbox.of(owner.pk))
    names = {each["name"] for each in placeholders}
    dropped = {each["name"] for each in plan.placeholders} - names
    new = {n: v for n, v in (values or {}).items() if n not in dropped and v != was.values.get(n)}
    merged = {name: value for name, value in was.values.items() if name in names} | new
    filler = Filler.for_plan(Plan(context=plan.context, placeholders=placeholders), merged)
    for step in proposal.steps:
        filler.step(step)
    if errors := {n: e for n, e in filler.errors.items() if n not in names or new.get(n, "") != ""}:
        raise BadValues({f"values.{name}": error for name, error in errors.items()})
    return Terms(skip, merged, was.budget_usd if budget_usd is None else budget_usd)


def _check_ids(skip: set[str], specs: Iterable[PlannedStep]) -> None:
    if unknown := skip - {spec.id for spec in specs}:
        raise Refusal(f"The plan has no step {min(unknown)[:64]!r} to skip.")


def clear(plan: Plan, revision: int) -> None:
    plan.steps.update(
        status=Step.Status.PENDING,
        unticked=False,
        filled_json="",
        result="",
        finished_at=None,
        revision=revision,
    )
    plan.values, plan.budget_usd, plan.allowed_usd, plan.revision = {}, None, None, revision


def _untick(steps: list[Step], skip: set[str], revision: int) -> list[Step]:
    """Return the steps that are left to run."""
    _check_ids(skip, (step.spec for step in steps))
    for step in steps:
        if step.spec.id in skip:
            step.unticked = True
            progress.end_step(step, revision, Step.Status.SKIPPED, "The user left it out.")
    progress.skip_dependants(steps, revision)
    if not (left := [step for step in steps if step.status != Step.Status.SKIPPED]):
        raise Refusal("No step is left to run. Tick a step, and the steps that it comes after.")
    return left


def _fill_in(plan: Plan, steps: list[Step], values: Mapping[str, object]) -> None:
    """Put the values into the steps that will run. Skipped steps need none."""
    filler = Filler.for_plan(plan, values)
    for step in steps if plan.placeholders else []:
        step.spec = filler.step(step.as_proposed)
        step.filled_json = step.spec.model_dump_json()
        step.save(update_fields=["filled_json"])
    if filler.errors:
        raise BadValues(filler.errors)
    plan.values = filler.values


def checked_budget(text: str) -> Decimal | None:
    if not text.strip():
        return None
    try:
        amount = parsing.dollars(text)
    except Refusal:
        amount = Decimal(0)
    if not MIN_BUDGET <= amount <= MAX_BUDGET:
        raise Refusal(
            f"The budget must be a number of dollars from {MIN_BUDGET} to {MAX_BUDGET:,}, "
            "or empty for no limit."
        )
    if model := _unpriced_model():
        raise Refusal(
            f"A budget can't hold, as {model} has no price. Leave it empty, or ask an "
            "administrator to set AGENTCHAT_PRICES."
        )
    return round(amount, 8)


def suggested_budget() -> str:
    """Return the default budget, or "" if a model has no price, so that none can be kept."""
    return "" if _unpriced_model() else f"{settings.AGENTCHAT_PLAN_BUDGET_USD:.2f}"


def default_budget(plan: Plan) -> str:
    """The budget for a request that gives none. A reviewed or an edited plan keeps its own."""
    if plan.terms_digest or plan.edited:
        return Terms.to_start_from(plan).budget_usd
    return "" if plan.needs_no_model else suggested_budget()


def _unpriced_model() -> str:
    prices = llm.Price.table(settings.AGENTCHAT_PRICES)
    used = (
        settings.AGENTCHAT_MODEL,
        settings.AGENTCHAT_STRONG_MODEL,
        settings.AGENTCHAT_FAST_MODEL,
    )
    return next((model for model in used if model not in prices), "")


def record(actor: User, action: trail.Action, plan: Plan, note: str = "") -> None:
    """Add an entry to the audit trail, with details that say exactly what was to run."""
    steps = []
    for step in plan.steps.exclude(status=Step.Status.SKIPPED):
        # Placeholders in its prose become values or labels. Its calls are recorded unchanged.
        spec = step.spec.model_dump(exclude_defaults=True) | {"action": wording.action(step)}
        if step.spec.rationale:
            spec["rationale"] = wording.text(step.spec.rationale, plan)
        steps.append(spec)
    budget = dollars(plan.budget_usd) if plan.budget_usd else "none"
    details = {"plan": str(plan.pk), "budget": budget, "steps": steps}
    text = f"{note}\n\n{json.dumps(details, ensure_ascii=False, indent=1)}"
    subject = f"Version {plan.version} of “{wording.goal(plan)}”"
    trail.record(actor, action, plan.context, subject, text.strip())
