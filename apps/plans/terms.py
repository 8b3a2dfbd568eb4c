"""A plan's terms, which its approver chooses: the steps left out, the values and the budget."""

import hashlib
import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Self

from django.conf import settings

from apps import llm
from apps.accounts.models import User
from apps.audit import trail
from apps.calendars import tools as calendar
from apps.contexts.models import to_wire
from apps.errors import BadValues, Refusal
from apps.plans import wording
from apps.plans.models import Plan, Step
from apps.plans.placeholders.filling import Filler
from apps.plans.services import progress
from apps.text import clean, dollars, parsing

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
    plan.allowed_usd = plan.budget_usd = _budget(terms.budget_usd)
    plan.save()
    # Calendar tools read times in the owner's zone, so another zone means other calls.
    has_times = {tool.name for tool in calendar.TOOLS}.intersection(plan.tools_needed)
    meaning = [
        [step.spec.model_dump() for step in left],
        str(plan.budget_usd and plan.budget_usd.normalize()),
        plan.context.owner.zone.key if has_times else "",
    ]
    return hashlib.sha256(json.dumps(meaning, sort_keys=True).encode()).hexdigest()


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
    if unknown := skip - {step.spec.id for step in steps}:
        raise Refusal(f"The plan has no step {min(unknown)[:64]!r} to skip.")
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


def _budget(text: str) -> Decimal | None:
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
    """The budget for a request that gives none. A plan under review keeps the reviewed one."""
    if plan.terms_digest:
        return Terms.under_review(plan).budget_usd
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
