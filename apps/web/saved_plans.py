"""A template as its pages show it, and what its save form sends."""

from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import Self

from django.http import QueryDict
from django.utils.text import Truncator

from apps import toolbox
from apps.plans.models import Plan, Step
from apps.plans.placeholders.marks import MARK
from apps.saved_plans import checks
from apps.saved_plans.choices import Choice, Offer
from apps.saved_plans.models import Template
from apps.text import clean
from apps.web.chat.cards import StepRow, has_external


@dataclass(frozen=True)
class Preview:
    """Rows that are never stored, so that the parts of a plan's card can draw a template."""

    template: Template

    @classmethod
    def of_plan(cls, plan: Plan) -> Self:
        """The template that it would make, with a name to suggest."""
        goal = " ".join(MARK.sub(r"\1", plan.goal).split())
        name = plan.template_name or Truncator(goal).chars(checks.MAX_NAME)
        return cls(Template(name=name, proposal_json=plan.as_json()))

    @cached_property
    def plan(self) -> Plan:
        words = self.template.proposal.model_dump(exclude={"steps"})
        return Plan(placeholders=[{"name": name} for name in self.template.placeholders], **words)

    @property
    def rows(self) -> list[StepRow]:
        specs = self.template.proposal.steps
        numbers = {spec.id: number for number, spec in enumerate(specs, 1)}
        return [
            StepRow(
                Step(plan=self.plan, number=numbers[spec.id], spec_json=spec.model_dump_json()),
                after=sorted(numbers[id] for id in spec.depends_on or []),
                call=None,
                asking=False,
                is_external=has_external(spec, toolbox.BUILT_IN),
                comments=[],
            )
            for spec in specs
        ]


def chosen(form: QueryDict, offers: list[Offer]) -> list[Choice]:
    """The ticked values, and the text that was typed. A row that was left empty is none."""
    ticked = [
        Choice(_line(form.get(f"name-{index}", "")), offer.choice.value, offer.choice.argument)
        for index, offer in enumerate(offers)
        if str(index) in form.getlist("offer")
    ]
    rows = zip_longest(form.getlist("text_name"), form.getlist("text"), fillvalue="")
    typed = (Choice(_line(name), _line(text)) for name, text in rows)
    return [*ticked, *(choice for choice in typed if choice.name or choice.value)]


def _line(typed: str) -> str:
    return clean(typed).strip()
