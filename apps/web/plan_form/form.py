"""The form's fields, and what it sends with Execute or with Ask a colleague."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from zoneinfo import ZoneInfo

from django import forms
from django.http import QueryDict

from apps.errors import BadValues, Refusal
from apps.plans import wording
from apps.plans.models import Plan, Step
from apps.plans.placeholders.fields import Field
from apps.plans.placeholders.filling import Filler
from apps.plans.services.reviews import approval
from apps.plans.stages import stages
from apps.plans.terms import Terms, suggested_budget
from apps.web.plan_form import readback, widgets
from apps.web.plan_form.history import History


@dataclass(frozen=True)
class Row:
    placeholder: Field
    field: forms.BoundField
    keep: forms.BoundField | None

    @property
    def is_wide(self) -> bool:
        return self.placeholder["kind"] in (*widgets.AREAS, "text")

    @property
    def typed(self) -> str:
        if self.keep is not None and self.keep.data:
            return self.placeholder["keep"]
        return str(self.field.data or "").replace("\r\n", "\n")


class ValuesForm(forms.Form):
    """A field for each placeholder."""

    def __init__(
        self,
        placeholders: Sequence[Field],
        zone: ZoneInfo,
        start_from: Mapping[str, object],
        data: QueryDict | None,
        prefix: str,
    ) -> None:
        super().__init__(data, prefix=prefix)
        self.zone = zone
        self.rows = [
            self._add(str(number), field, start_from.get(field["name"]))
            for number, field in enumerate(placeholders)
        ]

    def _add(self, key: str, placeholder: Field, given: object) -> Row:
        """Fields go by number, as a placeholder's name can hold any character."""
        is_kept = given == placeholder["keep"]
        text = "" if is_kept else widgets.as_typed(placeholder, given)
        widget = widgets.holding(placeholder, text)
        widget.attrs |= {
            "autocomplete": "off",
            "aria-describedby": f"id_{self.add_prefix(key)}_note",
        }
        self.fields[key] = forms.Field(
            label=wording.label(placeholder["name"]),
            widget=widget,
            initial=text,
            help_text=widgets.HELP.get(placeholder["kind"], "").format(zone=self.zone),
        )
        if not placeholder["keep"]:
            return Row(placeholder, self[key], None)
        self.fields[f"{key}-keep"] = forms.BooleanField(
            label="Keep as written",
            widget=forms.CheckboxInput({"autocomplete": "off"}),
            required=False,
            initial=is_kept,
        )
        return Row(placeholder, self[key], self[f"{key}-keep"])

    def verdict(self, row: Row, filler: Filler) -> dict[str, str]:
        name = row.placeholder["name"]
        if error := filler.errors.get(name):
            return {"error": error}
        return {"note": readback.understood(row.placeholder, filler.values.get(name), self.zone)}


class DetailsForm(ValuesForm):
    """A plan's ticks, placeholders and budget. Filler judges the values, as it does for the API."""

    def __init__(self, plan: Plan, data: QueryDict | None = None) -> None:
        self.plan = plan
        # The form names what is to run, so a tick that goes missing runs less and never more.
        self._ticks = data.getlist("step") if data else []
        self.last = self.history.terms if data is None else None
        start_from = self.last.values if self.last else {}
        super().__init__(plan.placeholders, plan.context.owner.zone, start_from, data, str(plan.pk))

    @cached_property
    def history(self) -> History:
        return History(self.plan)

    @property
    def history_json(self) -> str:
        return json.dumps(self.history.for_browser(), separators=(",", ":"))

    @cached_property
    def ticked(self) -> list[Step]:
        return [step for step in self.plan.steps.all() if str(step.number) in self._ticks]

    @property
    def skip(self) -> list[str]:
        return [step.spec.id for step in self.plan.steps.all() if step not in self.ticked]

    @property
    def given(self) -> dict[str, str]:
        return {row.placeholder["name"]: row.typed for row in self._needed()}

    @property
    def terms(self) -> Terms:
        return Terms(self.skip, self.given, self.data.get("budget", ""))

    @property
    def budget(self) -> str:
        """The budget field's initial value."""
        return self.last.budget_usd if self.last else suggested_budget()

    @cached_property
    def unticked(self) -> set[int]:
        """The numbers of the steps that were last left out, with their dependants."""
        out: dict[str, int] = {}
        for step in (step for stage in stages(self.plan.steps.all()) for step in stage):
            if self.history.is_left_out(step.number) or out.keys() & step.depends_on:
                out[step.spec.id] = step.number
        return set(out.values())

    def verdicts(self) -> dict[str, dict[str, str]]:
        """Fill the ticked steps in on trial. Return each needed input's error or note, by name."""
        filler = Filler.for_plan(self.plan, self.given)
        for step in self.ticked:
            filler.step(step.as_proposed)
        return {row.field.html_name: self.verdict(row, filler) for row in self._needed()}

    def _needed(self) -> Iterator[Row]:
        numbers = {step.number for step in self.ticked}
        return (row for row in self.rows if numbers.intersection(row.placeholder["steps"]))


def sent_terms(plan: Plan, data: QueryDict) -> Terms:
    """A card that is under review has no fields. It sends a token for the terms that it shows."""
    if "terms" in data:
        return approval.terms_as_seen(plan, data.get("terms", ""))
    return DetailsForm(plan, data).terms


@contextmanager
def naming_bad_values(outcome: str) -> Iterator[None]:
    """Refuse with only the labels of bad values. The card shows each error beside its field."""
    try:
        yield
    except BadValues as bad:
        raise Refusal(f"{outcome} Check: {', '.join(map(wording.label, bad.fields))}.") from None
