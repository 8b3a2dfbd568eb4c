"""Apply, Undo, a copy and a run, cut off with no chance to clean up."""

import os
from contextlib import contextmanager
from datetime import timedelta

import pytest
from django.utils import timezone

from apps.changes import baseline, undoing
from apps.contexts.models import Context, Copy, Message
from apps.delivery import applying
from apps.projects import environments
from apps.projects import services as projects
from apps.runs import leases
from apps.runs.models import Run
from apps.workers import recovery
from apps.workspaces import intents, snapshots
from tests.changes.test_undo import press, run
from tests.delivery.steps import apply, tree
from tests.support.gitserver import put


class Killed(BaseException):
    pass


@contextmanager
def killed_at(holder, name, call=1):
    real, calls = getattr(holder, name), iter(range(1, 1000))

    def dying(*args, **options):
        if next(calls) == call:
            raise Killed
        return real(*args, **options)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):
        patch.setattr(holder, name, dying)
        yield


def files(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def notices():
    return " ".join(Message.objects.filter(topic="warning").values_list("text", flat=True))


@pytest.fixture
def source(tmp_path, settings):
    settings.AGENTCHAT_DATA_DIR = tmp_path / "data"
    settings.AGENTCHAT_SOURCE_ROOTS = settings.AGENTCHAT_WRITABLE_ROOTS = [tmp_path / "code"]
    return put(tmp_path / "code/shop", dict.fromkeys("abc", "old"))


@pytest.fixture
def edited(owner, source):
    chat = owner.chat(source=str(source))
    put(chat.workspace, dict.fromkeys("abc", "new"))
    return chat


def apply_directly(chat):
    context = Context.objects.get(pk=chat.id)
    applying.apply(context.owner, context, tree(chat))


def test_a_killed_apply_is_taken_back_except_where_the_user_has_edited_since(edited, source):
    with killed_at(applying, "_record"):
        apply_directly(edited)
    put(source, {"b": "mine"})

    recovery.sweep()

    assert files(source) == {"a": "old", "b": "mine", "c": "old"}
    assert "can't be written: b. Its backup is" in notices()


def test_a_killed_apply_can_be_made_again(edited, source):
    with killed_at(snapshots.writing, "_put", 2):
        apply_directly(edited)
    assert apply(edited).status_code == 200
    assert files(source) == dict.fromkeys("abc", "new")


def test_an_apply_that_was_recorded_stays(edited, source, monkeypatch):
    record = applying._record

    def record_and_die(*args):
        record(*args)
        raise Killed

    monkeypatch.setattr(applying, "_record", record_and_die)
    with pytest.raises(Killed):
        apply_directly(edited)
    recovery.sweep()
    assert (files(source), notices()) == (dict.fromkeys("abc", "new"), "")


def test_apply_keeps_a_moved_private_file_private(owner, source):
    (source / "a").chmod(0o600)
    chat = owner.chat(source=str(source))
    (chat.workspace / "a").rename(chat.workspace / "moved")
    assert apply(chat).status_code == 200
    assert (source / "moved").stat().st_mode & 0o777 == 0o600


def test_a_killed_undo_is_taken_back(chat, model):
    run(chat, model, "echo 1 > a; echo 2 > b")
    context = Context.objects.get(pk=chat.id)
    with killed_at(snapshots.writing, "_put", 2):
        undoing.undo(context, context.owner)
    assert len(files(chat.workspace)) == 1

    recovery.sweep()

    assert files(chat.workspace) == {"a": "1\n", "b": "2\n"}
    assert "taken back" in notices()
    assert press(chat, "undo") == ["a", "b"]


def test_a_killed_first_snapshot_leaves_nothing(edited, source, settings):
    user = Context.objects.get().owner
    with killed_at(baseline.Baseline.objects, "create"):
        baseline.create_context(user, source=str(source))
    assert Context.objects.count() == 2

    recovery.sweep()

    workspaces = settings.AGENTCHAT_DATA_DIR / "workspaces"
    assert [path.name for path in workspaces.iterdir()] == [str(edited.id)]
    assert (Context.objects.count(), Copy.objects.count()) == (1, 0)


def test_a_killed_start_on_a_project_leaves_no_conversation_without_it(edited, source, settings):
    user = Context.objects.get().owner
    project = user.projects.create(name="Shop", source=str(source))
    with killed_at(environments, "join"):
        projects.start(user, project=project.pk)
    assert Context.objects.count() == 2

    recovery.sweep()

    workspaces = settings.AGENTCHAT_DATA_DIR / "workspaces"
    assert [path.name for path in workspaces.iterdir()] == [str(edited.id)]
    assert Context.objects.count() == 1


def test_a_copy_under_way_is_left_alone(owner, source, monkeypatch, settings):
    take = snapshots.take_source

    def sweep_and_take(*args, **options):
        recovery.sweep()
        return take(*args, **options)

    monkeypatch.setattr(snapshots, "take_source", sweep_and_take)
    assert owner.chat(source=str(source)).file("a") == "old"
    assert not intents.exist(settings.AGENTCHAT_DATA_DIR, "copy")


def test_old_backups_are_pruned_but_never_the_newest(tmp_path, settings):
    settings.AGENTCHAT_DATA_DIR = tmp_path
    names = [f"202001{day}-120000-shop" for day in range(10, 23)]
    for name in [*names, "0-mine"]:
        (folder := tmp_path / "applied" / name).mkdir(parents=True)
        if name != names[1]:
            os.utime(folder, (0, 0))
    applying.prune_backups()
    left = {path.name for path in (tmp_path / "applied").iterdir()}
    assert left == {".lock", "0-mine", names[1], *names[3:]}


def test_only_takeovers_without_progress_count_against_a_run(db, django_user_model):
    context = Context.objects.create(owner=django_user_model.objects.create(username="ann"))
    crashing = Run.objects.create(context=context, status="running")

    def stalls_after(status, stop_reason=""):
        crashing.tool_calls.create(
            context=context, status=status, read_only=True, created_revision=1, revision=1
        )
        crashing.model_calls.create(
            context=context,
            revision=1,
            started_at=timezone.now(),
            duration=timedelta(),
            stop_reason=stop_reason,
        )
        Run.objects.update(lease_expires_at=timezone.now() - timedelta(seconds=1))
        return leases.claim(crashing.pk)[0].stalls

    statuses = ["started", "started", "done", "failed", "started"]
    assert [stalls_after(status) for status in statuses] == [1, 2, 1, 1, 2]
    assert stalls_after("started", stop_reason="tool_use") == 1
