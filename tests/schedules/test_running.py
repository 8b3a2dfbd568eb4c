"""Each due run starts once, and its owner hears what came of it."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.urls import reverse
from django.utils import timezone

from apps.contexts.models import Context
from apps.plans.services import decisions
from apps.projects import services as projects
from apps.runs.services import allowances
from apps.schedules import results, running
from apps.workers import mailing, scheduling
from tests.pull_requests.conftest import gitea, shop  # noqa: F401
from tests.support.plans import exact
from tests.support.team import limit
from tests.support.waiting import eventually

from .steps import inbox, kinds, sweep

pytestmark = pytest.mark.slow
READ = exact("read", "read_file", path="app.py")
ASK = exact("ask", "ask_user", question="Go on?")


class Crash(BaseException):
    """No handler sees it, as none would see the end of the process."""


def crash_after(monkeypatch, module, name):
    real = getattr(module, name)

    def crashing(*args, **options):
        real(*args, **options)
        raise Crash

    with monkeypatch.context() as patch, pytest.raises(Crash):
        patch.setattr(module, name, crashing)
        sweep()


def test_missed_times_make_one_run_however_many_workers_look(owner, schedule, model):
    daily = schedule()
    daily.make_due(days=9)

    def look(_):
        sweep()
        connection.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(look, range(8)))

    assert daily.finish().file("hello.txt") == "Hello"
    assert (daily.runs(), Context.objects.owned_by(owner.user).count()) == (["completed"], 1)
    assert daily.row.get().next_at > timezone.now()
    assert model.requests == []
    (item,) = inbox(owner)
    assert (item["kind"], item["detail"]) == ("changed", "It changed 1 file.")
    assert owner.call("DELETE", f"/v1/inbox/{item['notice_id']}").status_code == 204
    assert inbox(owner) == []


@pytest.mark.parametrize(
    "place", [(allowances, "check_runs"), (projects, "start"), (decisions, "execute")], ids=str
)
def test_a_crash_between_claim_and_start_loses_and_repeats_nothing(schedule, monkeypatch, place):
    daily = schedule()
    daily.make_due()

    crash_after(monkeypatch, *place)
    assert daily.runs() == ["starting"]
    sweep()

    context = daily.finish().context
    assert (daily.runs(), list(Context.objects.filter(parent=None))) == (["completed"], [context])
    assert context.plans.get().starts.count() == 1


def test_runs_never_overlap(owner, schedule):
    daily = schedule(ASK)
    chat = daily.fire()
    daily.fire()

    assert daily.call("POST", "/run").status_code == 409
    assert (daily.runs("skipped"), kinds(owner)) == ([1], ["clarify"])

    chat.answer("Yes")
    chat.wait()
    assert daily.call("POST", "/run").status_code == 202
    assert daily.runs() == ["completed", "started"]


def test_a_run_waits_for_room_under_its_owners_limit(owner, schedule):
    daily, busy = schedule(READ), owner.chat().context
    limit(owner, max_runs=1)
    busy.runs.create(status="running")

    daily.fire()
    assert daily.runs() == ["starting"]

    busy.runs.update(status="finished")
    sweep()
    daily.finish()
    assert (daily.runs(), inbox(owner)) == (["completed"], [])


def test_failures_are_mailed_and_three_in_a_row_pause_it(owner, schedule, source, mail):
    owner.press("/inbox/mail/on/", address="me@example.com")
    daily = schedule(READ)
    (source / "app.py").unlink()
    daily.fire()
    shutil.rmtree(source)
    daily.fire()
    daily.fire()

    assert kinds(owner) == ["failed", "failed", "failed", "paused"]
    assert [item["detail"][:14] for item in inbox(owner)[:2]] == [
        "Step 1 failed.",
        "The run could ",
    ]
    assert daily.state()["upcoming"] == []
    eventually(lambda: len(mail.letters) == 4)
    mailing.due.join()
    assert len(daily.call("PATCH", paused=False).json()["upcoming"]) == 3
    assert "paused" not in kinds(owner)


def test_a_failed_run_that_is_resumed_is_reported_again(owner, schedule):
    read = exact("read", "read_file", path="missing.txt")
    daily = schedule(read, exact("write", "create_file", path="new.txt", content="New"))
    chat = daily.fire()
    assert (daily.runs(), running.needing_work()) == (["failed"], [])

    owner.call("PUT", f"/v1/contexts/{chat.id}/files/missing.txt", b"Here")
    assert owner.call("POST", f"/v1/plans/{chat.context.plans.get().pk}/resume").status_code == 202
    daily.finish()

    assert (daily.runs(), kinds(owner)) == (["completed"], ["changed"])
    assert (daily.row.get().failures, running.needing_work()) == (0, [])


def test_a_new_time_zone_is_followed_and_an_idle_sweep_is_one_query(
    owner, schedule, django_assert_num_queries
):
    daily = schedule()
    owner.call("PATCH", "/v1/me", {"timezone": "America/Lima"})
    sweep()

    assert (daily.row.get().next_at.hour, daily.runs()) == (8, [])
    with django_assert_num_queries(1):
        sweep()


def test_old_runs_are_deleted_unless_they_hold_work(owner, schedule, monkeypatch):
    monkeypatch.setattr(results, "LATEST_KEPT", 1)
    monkeypatch.setattr(results, "MAX_CONVERSATIONS", 3)
    daily = schedule()

    taken = daily.fire()
    assert owner.browser.get(reverse("download_patch", args=[taken.id])).status_code == 200
    for _ in range(3):
        assert not daily.state()["paused"]
        daily.fire()

    assert [bool(id) for id in daily.runs("context_id")] == [False, True, True, True]
    assert "Its 3 conversations" in daily.state()["pause_reason"]


def test_a_slow_copy_holds_up_no_other_schedule(schedule, runner, monkeypatch):
    slow, quick = schedule(READ), schedule(READ)
    slow_project, real, go_on = slow.row.get().project_id, projects.start, threading.Event()

    def start(user, **options):
        assert options["project"] != slow_project or go_on.wait(20)
        return real(user, **options)

    monkeypatch.setattr(projects, "start", start)
    monkeypatch.setattr(scheduling, "SWEEP_SECONDS", 0.05)
    slow.make_due()
    quick.make_due()
    runner.restart()

    eventually(lambda: (slow.runs(), quick.runs()) == (["starting"], ["completed"]))
    go_on.set()
    eventually(lambda: slow.runs() == ["completed"] and not scheduling._owners)
    assert running.needing_work() == []


def test_a_pull_request_is_opened_once_despite_a_crash(owner, schedule, make, shop, monkeypatch):  # noqa: F811
    daily = schedule(project=make(source=shop.url), opens_pull_request=True)
    daily.make_due()
    sweep()
    daily.chat().wait()

    crash_after(monkeypatch, results.opening, "_create")
    sweep()

    (pull,) = shop.call("GET", "/pulls")
    assert [pull["html_url"] in item["detail"] for item in inbox(owner)] == [True]


def test_a_pull_request_that_cannot_be_opened_is_a_failure(owner, schedule):
    chat = schedule(opens_pull_request=True).fire()

    assert "A pull request needs a source" in inbox(owner)[0]["detail"]
    assert (kinds(owner), chat.file("hello.txt")) == (["failed"], "Hello")
    assert running.needing_work() == []
