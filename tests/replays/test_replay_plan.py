import io
import uuid

import pytest
from django.contrib.auth.models import Permission
from django.core.management import CommandError, call_command

from apps.changes.models import Change, Snapshot
from apps.installation import sandboxing
from apps.workspaces.sandbox.detection import Detection
from tests.support import Call, Reply
from tests.support.plans import delegated, exact, shell
from tests.support.rewinds import rewind


def replay(plan_id):
    """Return what the command printed, with single spaces, and its error."""
    printed, error = io.StringIO(), ""
    try:
        call_command("replay_plan", plan_id, stdout=printed)
    except CommandError as failure:
        error = str(failure)
    return [" ".join(line.split()) for line in printed.getvalue().splitlines()], error


def test_plan_matches_its_record_and_nothing_real_changes(propose, model):
    writing = Reply(Call("create_file", path="b", content="by the agent\n"))
    model.when("Task-b", writing, Reply("Written."))
    plan = propose(
        shell("a", "echo more >> a; touch x.log; pwd") | {"check": "grep more a"},
        delegated("b", "create_file", after=["a"]),
        shell("c", "cat a b > c", after=["b"]),
        exact("d", "read_file", ["c"], path="c"),
        shell("e", "exit 3", after=["d"]),
        shell("f", "touch never", after=["e"]),
        files={"a": b"first\n", ".gitignore": b"*.log"},
    )
    plan.chat.call("PATCH", "", {"autonomy": "auto"})
    assert plan.press("execute") == "failed"
    plan.chat.call("PUT", "/files/a", b"edited since")
    workspaces = plan.chat.workspace.parents[1]
    before = sorted(workspaces.rglob("*")), Change.objects.count(), len(model.requests)

    lines, error = replay(f" {plan.id.upper()}\n")

    assert [line for line in lines if line[:1].isdigit()] == [
        "1 same Do a",
        "2 changes applied Task-b",
        "3 same Do c",
        "4 same Do d",
        "5 same Do e",
        "6 never ran Do f",
    ]
    assert "same execute_command grep more a" in lines
    assert (lines[-1], error) == ("The replay matches the record.", "")
    assert (sorted(workspaces.rglob("*")), Change.objects.count(), len(model.requests)) == before
    assert plan.chat.file("a") == "edited since"


def test_differences_in_status_result_and_files_are_shown(propose):
    plan = propose(
        shell("a", "cat x.log > copy && touch found || { touch lost; exit 1; }"),
        shell("b", "echo steady # \x1b[2J", after=["a"]),
        files={"x.log": b"ignored\n", ".gitignore": b"*.log"},
    )
    plan.press("execute")

    lines, error = replay(plan.id)

    assert error == "The replay differs in 1 of 2 steps."
    assert {
        "1 differs Do a",
        "2 same Do b",
        r"same execute_command echo steady # \x1b[2J",
        "+[Exit code 1]",
        "found: changed in the record, but not now.",
        "lost: changed now, but not in the record.",
        "copy: not as in the record.",
        "-ignored",
    } <= set(lines)
    assert any(line.endswith("done in the record, failed now.") for line in lines)


def test_changes_that_steps_share_are_compared_once_both_have_run(propose):
    wait = "for _ in $(seq 25); do test -e {} && break; sleep 0.02; done"
    plan = propose(
        shell("a", "echo a >> x; " + wait.format("y")),
        shell("b", "echo b >> y; " + wait.format("x")),
    )
    plan.press("execute")

    assert replay(plan.id)[0][-1] == "The replay matches the record."


def test_external_writes_and_commands_with_network_are_only_listed(propose, owner):
    owner.user.user_permissions.add(Permission.objects.get(codename="use_network"))
    event = {"title": "Lunch", "startTime": "2031-03-04T12:00"}
    plan = propose(
        exact("a", "execute_command", command="echo $RANDOM$RANDOM > got", network=True),
        exact("b", "read_file", ["a"], path="got"),
        exact("c", "create_calendar_event", ["b"], **event),
    )
    assert plan.press("execute") == "completed"

    lines, error = replay(plan.id)

    assert not error and "2 same Do b" in lines
    assert (
        "not repeated execute_command echo $RANDOM$RANDOM > got (a command with network)" in lines
    )
    assert "not repeated create_calendar_event Lunch (an external write)" in lines


@pytest.mark.parametrize("plan_id", ["nonsense", str(uuid.UUID(int=1))])
def test_unknown_plan_is_refused(db, plan_id):
    assert replay(plan_id) == ([], f"There is no plan with the id {plan_id!r}.")


def test_plan_needs_a_run_a_sandbox_and_a_snapshot(propose, monkeypatch):
    plan = propose(shell("a", "true"))
    assert "has never run" in replay(plan.id)[1]

    plan.press("execute")
    monkeypatch.setattr(sandboxing, "detection", lambda: Detection(None, []))
    sandboxing.allow_unsandboxed(True)
    assert "no working sandbox" in replay(plan.id)[1]

    Snapshot.objects.all().delete()
    assert "no snapshot" in replay(plan.id)[1]


def test_what_was_rewound_is_not_repeated(propose):
    plan = propose(shell("a", "echo x >> a; false"))
    plan.press("execute")
    plan.chat.ask("Why?")
    plan.press("resume")

    rewind(plan.chat, "Why?")
    assert replay(plan.id)[0][-1] == "The replay matches the record."
    rewind(plan.chat, "Work it out.")
    assert "has been rewound" in replay(plan.id)[1]
