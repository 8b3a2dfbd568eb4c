"""What changed between two versions, and which steps are drawn side by side."""

import pytest

from apps.plans.models import Plan
from apps.plans.stages import stages
from apps.plans.versions import compare
from tests.support import Reply
from tests.support.plans import delegated, plan_call


@pytest.fixture
def changes(propose, model):
    def changes(before, after):
        first = propose(*before)
        model.say(Reply(plan_call(*after)))
        first.press("refine", feedback="Change it")
        found = compare(*Plan.objects.order_by("version"))
        return {(kind, step.number): fields for kind, step, fields in found.steps}

    return changes


def test_an_inserted_step_changes_only_what_now_follows_it(changes):
    found = changes(["Read", "Write", "Test"], ["Back up", "Read", "Write", "Test"])

    assert list(found) == [("Added", 1), ("Changed", 2)]
    assert found["Changed", 2] == [("After", "", "step 1")]


def test_a_reworded_step_is_changed_and_a_dropped_one_removed(changes):
    found = changes(["Read", "Write", "Test"], ["Read", "Write it well"])

    assert list(found) == [("Changed", 2), ("Removed", 3)]
    assert found["Changed", 2] == [("Action", "Write", "Write it well")]


def test_a_step_is_drawn_after_all_that_it_needs(propose):
    propose(delegated("a", after=["b", "c"]), delegated("b"), delegated("c"))

    found = stages(Plan.objects.get().steps.all())

    assert [[step.number for step in stage] for stage in found] == [[2, 3], [1]]
