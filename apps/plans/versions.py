"""The versions that led to a plan."""

from collections.abc import Sequence

from apps.plans.models import Plan


def histories(latest: Sequence[Plan]) -> list[list[Plan]]:
    """Return each plan followed by its earlier versions, newest first, in one query."""
    superseded = Plan.objects.filter(
        context__in={plan.context_id for plan in latest}, status=Plan.Status.SUPERSEDED
    )
    by_id = {plan.pk: plan for plan in superseded}
    found = [[plan] for plan in latest]
    for versions in found:
        while previous_id := versions[-1].previous_id:
            versions.append(by_id[previous_id])
    return found


def history(plan: Plan) -> list[Plan]:
    return histories([plan])[0]


def latest(plan: Plan) -> Plan:
    while hasattr(plan, "next"):
        plan = plan.next
    return plan
