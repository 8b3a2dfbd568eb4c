"""What a plan's form starts from: its earlier versions, and the terms that reviewers were given.

Choices that were never sent are in the browser. static/js/choices.js lays them over these.
"""

import hashlib
from functools import cached_property
from typing import Literal, TypedDict

from django.db.models import prefetch_related_objects

from apps.plans import versions
from apps.plans.models import Plan
from apps.plans.stages import stages
from apps.plans.terms import Terms
from apps.web.plan_form import step_matching


class Tick(TypedDict):
    state: Literal["in", "out", "blocked"]
    """A blocked step was left out because it needs one that was."""
    version: int


def _has_terms(plan: Plan) -> bool:
    """Whether reviewers were asked about terms of it, or an edit brought it new ones."""
    if plan.terms_json or not (plan.edited and plan.previous):
        return bool(plan.terms_json)
    now, before = (Terms.to_start_from(each).as_dict() for each in (plan, plan.previous))
    return bool(plan.previous.started_at) or now != before


class History:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.versions = versions.history(plan) if plan.previous_id else [plan]
        prefetch_related_objects(self.versions, "steps")
        self._asked = [version for version in reversed(self.versions) if _has_terms(version)]

    @cached_property
    def series(self) -> dict[int, int]:
        """Map each version's number to that of the version from which revisions alone led to it."""
        found, start, was_refined = {}, 0, False
        for version in reversed(self.versions):
            if not version.edited and (not was_refined or version.template_name):
                start = version.version
            found[version.version], was_refined = start, bool(version.feedback)
        return found

    @cached_property
    def terms(self) -> Terms | None:
        """The values and the budget that reviewers were last asked about, in this series."""
        start = self.series[self.plan.version]
        asked = [Terms.to_start_from(each) for each in self._asked if each.version >= start]
        values = {name: value for terms in asked for name, value in terms.values.items()}
        return Terms((), values, asked[-1].budget_usd) if asked else None

    @cached_property
    def ticks(self) -> dict[str, Tick]:
        """How each step last stood when reviewers were asked, by its key."""
        found: dict[str, Tick] = {}
        for version in self._asked:
            out = set(Terms.to_start_from(version).skip)
            for step in (step for stage in stages(version.steps.all()) for step in stage):
                spec = step.as_proposed
                tick = Tick(state="out" if spec.id in out else "in", version=version.version)
                if out.intersection(step.depends_on):
                    tick["state"] = "blocked"
                    out.add(spec.id)
                found[step_matching.key(spec)] = tick
        return found

    @cached_property
    def keys(self) -> dict[int, list[str]]:
        """For each step's number, its own key and then those of the steps that it replaces."""
        traits = [
            [
                step_matching.Traits.of(s.as_proposed, self.series[each.version])
                for s in each.steps.all()
            ]
            for each in self.versions
        ]
        earlier = step_matching.predecessors(traits)
        return {number: [w.key, *earlier[w.key]] for number, w in enumerate(traits[0], 1)}

    def is_left_out(self, number: int) -> bool:
        """A choice about the step itself outranks those about the steps that it replaces."""
        own, *earlier = self.keys[number]
        keys = [own] if own in self.ticks else earlier
        return any(self.ticks[key]["state"] != "in" for key in keys if key in self.ticks)

    def for_browser(self) -> dict[str, object]:
        asked = "".join(f"{each.pk}{each.terms_json or each.given_json}" for each in self._asked)
        return {
            "first": str(self.versions[-1].pk),
            "series": self.series[self.plan.version],
            "version": self.plan.version,
            "keys": self.keys,
            "asked": {
                "digest": hashlib.sha256(asked.encode()).hexdigest()[:12],
                "ticks": self.ticks,
                "names": list(self.terms.values) if self.terms else [],
                "budget": bool(self.terms),
            },
        }
