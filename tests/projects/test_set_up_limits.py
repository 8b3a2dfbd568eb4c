"""What ends a set-up early: its time limit, Cancel, a restart, deletion and the quota."""

from datetime import timedelta

import pytest
from django.utils import timezone

from apps.contexts import quota
from apps.contexts.models import Context
from apps.projects import set_ups
from apps.projects.models import SetUp
from tests.support import Call, Reply
from tests.support.gitserver import put
from tests.support.projects import prepared, started, wait_for_log
from tests.support.waiting import eventually

from .steps import ENDLESS, stored

pytestmark = pytest.mark.slow


def test_it_has_a_time_limit(make, owner, settings):
    settings.AGENTCHAT_SETUP_SECONDS = 1

    chat = started(owner, make(setup=ENDLESS))

    assert chat.state()["environment_problem"] == "The set-up reached its time limit of 1 s."


def test_the_model_reads_meanwhile_and_cancel_lets_its_command_run(make, owner, model):
    chat = owner.chat(project=make(setup=ENDLESS))
    model.say(Reply(Call("read_file", path="app.py")), Reply(Call("execute_command", command="ls")))
    chat.send("Go.")
    wait_for_log(chat, "working")
    eventually(lambda: len(model.requests) == 2, "the read")
    assert "working" in chat.page()

    assert chat.call("DELETE", "/setup").status_code == 204

    assert chat.settle()["environment_problem"] == "owner cancelled the set-up."
    assert model.requests[2].results[0]["text"] == "app.py\nrequirements.txt\n"


def test_stop_ends_the_wait_for_it(make, owner, model):
    chat = owner.chat(project=make(setup=ENDLESS))
    model.say(Reply(Call("execute_command", command="true")))
    chat.send("Go.")
    wait_for_log(chat, "working")

    assert chat.stop()["outcome"] == "stopped"
    assert chat.state()["environment"] == "preparing"


def test_one_person_cannot_cancel_it_for_another(make, owner, stranger):
    project = make(setup=ENDLESS, shared=True)
    mine, theirs = owner.chat(project=project), stranger.chat(project=project)

    assert stranger.call("DELETE", f"/v1/projects/{project}/setup").status_code == 409
    theirs.call("DELETE", "/setup")

    assert prepared(theirs)["environment"] == "failed"
    assert mine.state()["environment"] == "preparing"
    assert owner.call("DELETE", f"/v1/projects/{project}/setup").status_code == 204
    assert prepared(mine)["environment"] == "failed"


def test_one_that_the_servers_end_cut_off_is_failed(make, owner, runner):
    chat = owner.chat(project=make(setup=ENDLESS))
    wait_for_log(chat, "working")
    runner.stop()
    # After a crash, the row is still as its worker left it.
    SetUp.objects.update(status="running", active_at=timezone.now() - timedelta(hours=1))

    runner.start()

    assert prepared(chat)["environment_problem"] == set_ups.CUT_OFF
    assert chat.file("half-made") is None


def test_deleting_the_project_ends_its_set_up_and_keeps_its_conversations(make, owner):
    chat = owner.chat(project=(project := make(setup=ENDLESS)))
    wait_for_log(chat, "working")

    assert owner.call("DELETE", f"/v1/projects/{project}").status_code == 204

    assert (prepared(chat)["environment"], chat.state()["project"]) == ("failed", None)
    assert chat.file("app.py") == "one\n" and "was deleted" in chat.page()
    eventually(lambda: not stored(), "its files to go")


def test_environments_count_against_the_quota_and_old_ones_are_pruned(make, owner, source):
    project = make(setup="head -c 1000000 /dev/urandom > big")
    for version in range(4):
        put(source, {"requirements.txt": str(version)})
        started(owner, project).call("DELETE")

    eventually(lambda: len(stored()) == set_ups.KEPT_PER_PROJECT, "the old ones to go")
    assert 2_000_000 < quota.used(owner.user.pk) < 2_500_000
    SetUp.objects.update(active_at=timezone.now() - set_ups.KEPT_UNUSED)
    set_ups.tell_workers()
    eventually(lambda: not stored(), "the unused ones to go")
    assert quota.used(owner.user.pk) == 0


def test_one_that_does_not_fit_the_quota_fails(make, owner, settings):
    settings.AGENTCHAT_QUOTA_MB = 1

    chat = started(owner, make(setup="head -c 2000000 /dev/urandom > big"))

    assert "does not fit in the disk quota" in chat.state()["environment_problem"]
    assert quota.used(owner.user.pk) == Context.objects.get().disk_bytes
