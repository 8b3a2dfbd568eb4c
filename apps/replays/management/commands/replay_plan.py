import sys
from argparse import ArgumentParser
from textwrap import indent
from typing import Any
from uuid import UUID

from django.core.management import BaseCommand, CommandError
from django.db import OperationalError

from apps.errors import Missing, Refusal
from apps.plans.models import Plan
from apps.replays import rerunning
from apps.replays.rerunning import StepOutcome
from apps.text import shorten

DIFFERENCE_CHARACTERS = 4000
MAX_DIFFERENCES = 50


class Command(BaseCommand):
    help = "Run a plan's exact steps again on a copy of its start, and compare the results."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("plan_id", metavar="PLAN_ID", help="A plan that has run.")

    def handle(self, *args: Any, plan_id: str, **options: Any) -> None:
        try:
            outcomes = self._tabulate(_plan(plan_id))
        except Refusal as refusal:
            raise CommandError(_inert(str(refusal))) from None
        differing = [outcome for outcome in outcomes if outcome.differences]
        for outcome in differing:
            self._print(f"\nStep {outcome.step.number} differs:")
            for difference in outcome.differences[:MAX_DIFFERENCES]:
                self._print(indent(shorten(difference, DIFFERENCE_CHARACTERS), "  "))
            if (more := len(outcome.differences) - MAX_DIFFERENCES) > 0:
                self._print(f"  And {more:,} more.")
        if differing:
            raise CommandError(f"The replay differs in {len(differing)} of {len(outcomes)} steps.")
        if any(_was_repeated(outcome) for outcome in outcomes):
            self._print("\nThe replay matches the record.")
        else:
            self._print("\nThe plan has no call that can be repeated.")

    def _tabulate(self, plan: Plan) -> list[StepOutcome]:
        outcomes: list[StepOutcome] = []

        def show(outcome: StepOutcome) -> None:
            if not outcomes:
                self._row("Step", "Outcome", "Action and calls")
            outcomes.append(outcome)
            self._row(str(outcome.step.number), _verdict(outcome), outcome.step.spec.action)
            for call, left_out, difference in outcome.calls:
                verdict = "not repeated" if left_out else "differs" if difference else "same"
                self._row("", f"  {verdict}", f"  {call}" + f" ({left_out})" * bool(left_out))

        rerunning.rerun(plan, show)
        return outcomes

    def _row(self, number: str, verdict: str, text: str) -> None:
        self._print(f"{number:<6}{verdict:<17}" + text[:300].replace("\n", " "))

    def _print(self, text: str) -> None:
        encoding = sys.stdout.encoding or "utf-8"
        self.stdout.write(_inert(text).encode(encoding, "backslashreplace").decode(encoding))


def _plan(typed: str) -> Plan:
    try:
        return Plan.objects.get(pk=UUID(typed.strip()))
    except (ValueError, Plan.DoesNotExist):
        raise Missing(f"There is no plan with the id {typed[:100]!r}.") from None
    except OperationalError as error:
        raise Refusal(f"{error}. Has `agentchat serve` been run yet?") from None


def _verdict(outcome: StepOutcome) -> str:
    if outcome.differences:
        return "differs"
    if not outcome.step.context_id:
        return "never ran"
    if not outcome.step.spec.calls:
        return "changes applied"
    return "same" if _was_repeated(outcome) else "not repeated"


def _was_repeated(outcome: StepOutcome) -> bool:
    return any(not call.left_out for call in outcome.calls)


def _inert(text: str) -> str:
    """Spell out the characters that a terminal would act on."""
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)
