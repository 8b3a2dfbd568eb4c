"""One holder at a time, and what the next holder makes of a run that was cut off."""

from datetime import timedelta

import pytest
from django.utils import timezone

from apps.contexts import revisions
from apps.runs import leases
from apps.runs.models import Ending, Outcome, Run, ToolCall
from apps.runs.services import allowances, endings
from tests.replays.commands import MATCHES, run
from tests.support import Call, Reply
from tests.support.plans import exact
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow


def test_a_run_is_claimed_once(chat, runner):
    runner.stop()
    chat.send("Hello")
    run_id = Run.objects.get().pk
    assert [leases.claim(run_id) is not None for _ in range(2)] == [True, False]


def test_a_stale_holder_can_write_nothing(chat, runner):
    runner.stop()
    chat.send("Hello")
    run, stale = leases.claim(Run.objects.get().pk)
    stale.refresh()
    Run.objects.update(lease_expires_at=timezone.now())
    leases.claim(run.pk)
    revision = chat.context.revision
    with pytest.raises(leases.LeaseLost):
        endings.finish(stale, Ending(Outcome.FAILED, "Too late."))
    assert (chat.context.revision, chat.notices()) == (revision, [])


def test_work_that_outlasts_the_lease_keeps_it(chat, model, settings):
    settings.AGENTCHAT_LEASE_SECONDS = 3
    model.say(Reply("Slow.", fault="stall"))
    chat.send("Hello")
    eventually(lambda: "Slow." in chat.page(), "the draft")
    due = Run.objects.get().lease_expires_at
    eventually(lambda: timezone.now() > due, "the lease's first term to pass")
    assert not Run.objects.claimable().exists()
    assert Run.objects.get().generation == 1


def test_a_cut_off_answer_is_written_once(chat, model, runner):
    model.say(Reply("The answer ", fault="stall"), Reply("The answer is 42."))
    chat.send("Tell me.")
    eventually(lambda: "The answer" in chat.page(), "the draft")
    runner.restart()
    assert (chat.settle()["outcome"], chat.shown()) == ("completed", ["The answer is 42."])


@pytest.mark.parametrize("how", ["taken over", "deleted"])
def test_a_call_is_charged_though_its_lease_is_lost(chat, owner, model, settings, how):
    settings.AGENTCHAT_LEASE_SECONDS = 3
    model.say(Reply("The answer ", fault="stall"))
    chat.send("Tell me.")
    eventually(lambda: "The answer" in chat.page(), "the draft")

    if how == "deleted":
        assert chat.call("DELETE").status_code == 204
    else:
        with revisions.changing(chat.context.pk):
            Run.objects.update(generation=9, lease_expires_at=timezone.now() + timedelta(hours=1))

    eventually(lambda: allowances.spent(owner.user), "the charge")


def crash_in_a_command(runner):
    eventually(lambda: ToolCall.objects.filter(result__contains="up"), "the command")
    runner.restart()


@pytest.mark.parametrize(
    ("answer", "count", "outcome", "told"),
    [
        ("done", "x", "completed", "says that it took effect"),
        ("retry", "xx", "completed", "again"),
        ("stop", "x", "stopped", "not known whether"),
        (None, "x", "completed", "not known whether"),
    ],
)
def test_only_a_person_repeats_a_cut_off_effect(chat, model, runner, answer, count, outcome, told):
    command = "printf x >> count; test $(cat count) = xx && echo again || { echo up; sleep 60; }"
    model.say(Reply(Call("execute_command", command=command)))
    chat.send("Count.")
    crash_in_a_command(runner)
    assert (chat.question()["kind"], len(model.requests)) == ("recover", 1)
    assert "It happened" in chat.page()

    state = chat.answer(answer) if answer else chat.ask("Never mind.")

    assert (state["outcome"], chat.file("count")) == (outcome, count)
    assert told in ToolCall.objects.get().result
    assert run("replay", chat.id, "--check") == MATCHES


def test_a_run_that_keeps_killing_the_server_is_given_up(chat, model, runner):
    model.otherwise = lambda _: Reply("Half", fault="stall")
    chat.send("Tell me.")
    for calls in range(1, 5):
        eventually(lambda calls=calls: len(model.requests) == calls, "the next attempt")
        runner.restart()
    assert (chat.settle()["outcome"], len(model.requests)) == ("failed", 4)


def test_an_effect_that_the_last_crash_cut_off_is_reported_as_unknown(chat, model, runner):
    model.say(Reply(Call("execute_command", command="echo up; sleep 60")))
    chat.send("Run it.")
    eventually(ToolCall.objects.filter(status="started").exists, "the command")
    Run.objects.update(takeovers=3, stalls=3, calls_at_takeover=1)
    crash_in_a_command(runner)
    assert (chat.settle()["outcome"], ToolCall.objects.get().status) == ("failed", "unknown")


def test_a_steps_cut_off_command_runs_again_when_a_person_says_so(propose, runner):
    command = "test -e again || { echo up; sleep 60; }"
    plan = propose(exact("a", "execute_command", command=command))
    plan.post("execute")
    crash_in_a_command(runner)
    plan.chat.question()
    plan.chat.call("PUT", "/files/again", b"")
    plan.chat.answer("retry")
    assert plan.steps("status") == {"a": "completed"}


def test_nobody_can_vouch_for_a_cut_off_check(propose, runner):
    check = "test -e again && exit 1; echo up; sleep 60"
    plan = propose(exact("a", "create_file", path="a.txt", content="x") | {"check": check})
    plan.post("execute")
    crash_in_a_command(runner)
    assert [option["value"] for option in plan.chat.question()["options"]] == ["retry", "stop"]
    plan.chat.call("PUT", "/files/again", b"")
    plan.chat.answer("retry")
    assert plan.steps("check_status") == {"a": "failed"}
