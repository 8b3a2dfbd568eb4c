"""One holder at a time, and what the next holder makes of a run that was cut off."""

import pytest
from django.utils import timezone

from apps.runs import leases
from apps.runs.models import Ending, Outcome, Run, ToolCall
from apps.runs.services import endings
from tests.support import Call, Reply
from tests.support.waiting import eventually


def test_a_run_is_claimed_once(chat, runner):
    runner.stop()
    chat.send("Hello")
    run_id = Run.objects.get().pk
    assert [leases.claim(run_id) is not None for _ in range(2)] == [True, False]


def test_a_stale_holder_can_write_nothing(chat, runner):
    runner.stop()
    chat.send("Hello")
    run = leases.claim(Run.objects.get().pk)
    stale = leases.Lease(run.pk, run.context_id, run.generation)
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


def test_a_cut_off_effect_is_not_repeated(chat, model, runner):
    model.say(Reply(Call("execute_command", command="echo x >> count.txt; echo up; sleep 60")))
    chat.send("Count.")
    eventually(lambda: ToolCall.objects.filter(result__contains="up"), "the command")
    runner.restart()
    assert chat.settle()["outcome"] == "completed"
    assert (chat.workspace / "count.txt").read_text() == "x\n"
    assert "not known whether" in model.requests[1].results[0]["text"]


def test_a_run_that_keeps_killing_the_server_is_given_up(chat, model, runner):
    model.otherwise = lambda _: Reply("Half", fault="stall")
    chat.send("Tell me.")
    for calls in range(1, 5):
        eventually(lambda calls=calls: len(model.requests) == calls, "the next attempt")
        runner.restart()
    assert (chat.settle()["outcome"], len(model.requests)) == ("failed", 4)
