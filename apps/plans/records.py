"""A plan as the audit trail keeps it."""

import json

from apps.contexts.models import Json
from apps.plans import wording
from apps.plans.models import Plan, Step
from apps.text import dollars


def of(plan: Plan, note: str = "") -> tuple[str, str]:
    """Return a subject, and details that say exactly what was to run."""
    steps = plan.steps.exclude(status=Step.Status.SKIPPED)
    details = {
        "plan": str(plan.pk),
        "budget": dollars(plan.budget_usd) if plan.budget_usd else "none",
        "steps": [_step(step) for step in steps],
    }
    text = f"{note}\n\n{json.dumps(details, ensure_ascii=False, indent=1)}"
    return f"Version {plan.version} of “{wording.goal(plan)}”", text.strip()


def _step(step: Step) -> Json:
    """Placeholders in its prose become values or labels. Its calls are recorded unchanged."""
    spec = step.spec.model_dump(exclude_defaults=True) | {"action": wording.action(step)}
    if step.spec.rationale:
        spec["rationale"] = wording.text(step.spec.rationale, step.plan)
    return spec
