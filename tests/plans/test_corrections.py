"""A wrong check or scope is mended in the plan that has it."""

import pytest

from apps.runs.models import ToolCall
from tests.replays.commands import MATCHES, run
from tests.support.plans import delegated


@pytest.mark.parametrize(("check", "code"), [("no-such-program", 127), ("./data", 126)])
def test_a_check_that_cannot_run_is_not_retried(propose, model, check, code):
    plan = propose(delegated("a", "list_dir", check=check), files={"data": b"x"})

    assert plan.press("execute") == "failed"

    assert ToolCall.objects.filter(exit_code=code).count() == 1
    assert plan.steps("deviations")["a"] == [f"Its check could not run (exit code {code})."]
    plan.press("resume")
    assert "check could not run at all" in model.requests[-2].text
    assert run("replay", plan.chat.id, "--check") == MATCHES
