"""Upgrading from the release that carried a review to whichever plan came next."""

from importlib import import_module

import pytest
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from apps.plans.models import Plan
from apps.plans.services import reviews
from tests.support import Reply
from tests.support.chat import Person
from tests.support.plans import exact, plan_call
from tests.support.team import act, ask

pytestmark = pytest.mark.slow

NAME = "0010_reviews_and_money"
NOTE = exact("note", "create_file", path="note", content="{{PLACEHOLDER_text}}")
TERMS = {"values": {"text": "hello"}, "budget_usd": 2}


def migrate():
    state = MigrationLoader(connection).project_state(("plans", NAME))
    import_module(f"apps.plans.migrations.{NAME}").withdraw_unasked(state.apps, None)


def can_read(reviewer, *plans):
    return [reviewer.call("GET", plan.path).status_code == 200 for plan in plans]


@pytest.fixture
def first(propose, stranger):
    ask(plan := propose(NOTE), stranger, **TERMS)
    return plan


@pytest.fixture
def carried(model):
    """Make the next version, and carry the reviews to it as that release did."""

    def carried(previous, feedback="", template_name=""):
        model.say(Reply(plan_call(NOTE)))
        previous.chat.ask("Plan something else.")
        card = previous.chat.plan()
        Plan.objects.filter(pk=previous.id).update(feedback=feedback)
        Plan.objects.filter(pk=card.id).update(template_name=template_name)
        plan = Plan.objects.get(pk=card.id)
        reviews.carry_over(plan, plan.revision)
        assert plan.reviews.standing().exists()
        return card

    return carried


@pytest.mark.parametrize("status", ["open", "approved", "changes", "lapsed"])
@pytest.mark.parametrize("origin", [{}, {"feedback": "Shorter", "template_name": "Release"}])
def test_an_unrelated_plan_loses_its_review_and_its_terms(first, carried, stranger, origin, status):
    later = carried(first, **origin)
    plan = Plan.objects.get(pk=later.id)
    plan.reviews.update(status=status)
    assert plan.terms_digest and plan.steps.get().filled_json

    migrate()

    assert can_read(stranger, first, later) == [True, False]
    plan.refresh_from_db()
    assert (plan.terms_digest, plan.terms_zone, plan.values) == ("", "", {})
    assert (plan.budget_usd, plan.allowed_usd, plan.steps.get().filled_json) == (None, None, "")
    assert later.press("execute", values={"text": "mine"}) == "completed"
    assert later.chat.file("note") == "mine"


def test_only_versions_that_were_asked_about_or_refined_from_one_stay(first, carried, stranger):
    refined = carried(first, feedback="Shorter")
    unrelated = carried(refined)
    refined_unrelated = carried(unrelated, feedback="Shorter")
    ask(asked := carried(refined_unrelated), stranger, **TERMS)
    refined_asked = carried(asked, feedback="Shorter")

    migrate()

    assert can_read(stranger, first, refined, asked, refined_asked) == [True] * 4
    assert can_read(stranger, unrelated, refined_unrelated) == [False] * 2
    assert Plan.objects.get(pk=refined_asked.id).values == TERMS["values"]


def test_a_plan_that_has_run_keeps_its_approval_and_its_results(first, carried, stranger):
    later = carried(first)
    act(stranger, later, "approve")
    later.press("execute", **TERMS)

    migrate()

    assert Plan.objects.approved().filter(pk=later.id).exists()
    assert later.steps() == {"note": "completed"}


def test_but_a_reviewer_who_did_not_approve_it_no_longer_reads_it(first, carried, stranger):
    later, silent = carried(first), Person("silent")
    act(stranger, later, "approve")
    later.press("execute", **TERMS)
    Plan.objects.get(pk=later.id).reviews.create(reviewer=silent.user)
    assert can_read(silent, later) == [True]

    migrate()

    assert can_read(silent, later) + can_read(stranger, later) == [False, True]
