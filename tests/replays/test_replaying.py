import json
from importlib.resources import files

import pytest
from django.db import connection

from apps.narration import language
from apps.replays import record as exports
from tests.replays import conversations
from tests.replays.commands import MATCHES, RECORDED, run

APPROVALS = RECORDED / "approvals.json"


@pytest.fixture(autouse=True)
def no_test_database(django_db_blocker):
    """A replay brings its own."""
    with django_db_blocker.unblock():
        yield


@pytest.fixture
def edited(tmp_path):
    def edited(edit):
        edit(record := json.loads(APPROVALS.read_text()))
        (file := tmp_path / "edited.json").write_text(json.dumps(record))
        return file

    return edited


def first(record, kind):
    return next(event for event in record["events"] if event["kind"] == kind)


@pytest.mark.parametrize("conversation", conversations.ALL)
def test_todays_code_does_as_recorded(conversation):
    assert run("replay", RECORDED / f"{conversation.__name__}.json", "--check") == MATCHES


def test_the_check_fails_when_the_filters_rules_change(monkeypatch, tmp_path, request):
    english = (files("apps.narration") / "rules" / "en.toml").read_text()
    changed = english.replace("\ncontent = [", "\ncontent = [ 'the notes',")
    (tmp_path / "en.toml").write_text(changed)
    monkeypatch.setattr(language, "_RULES", tmp_path)
    language.rules.cache_clear()
    request.addfinalizer(language.rules.cache_clear)

    printed, error = run("replay", APPROVALS, "--check")

    assert "\n+  Let me check the notes." in printed
    assert error == "The replay differs from the record."


def test_a_file_needs_no_stored_data_and_raw_has_the_narration(tmp_path, settings):
    settings.AGENTCHAT_DATA_DIR = tmp_path
    with connection.execute_wrapper(lambda _, sql, *rest: pytest.fail(sql)):
        printed, error = run("replay", APPROVALS, "--raw")
    assert "Assistant:\n  Let me check the notes.\n" in printed
    assert (error, list(tmp_path.iterdir())) == ("", [])


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        (lambda r: r.update(events=r["events"][:2]), "has ended, but today's code asks for a"),
        (lambda r: r["events"].pop(1), "today's code asks for nothing more"),
        (lambda r: r.update(autonomy="auto"), "today's code asks for a run of create_file"),
        (lambda r: first(r, "facts")["settings"].update(SECRET_KEY="a"), "can't set SECRET_KEY"),
        (lambda r: first(r, "facts").update(zone="Mars"), "not a time zone"),
        (lambda r: r.update(version=99), "Upgrade agentchat"),
        (lambda r: r.pop("format"), "not an agentchat export"),
        (lambda r: first(r, "send").update(text=7), "damaged at events.1.send.text"),
    ],
)
def test_a_record_that_does_not_fit_is_explained(edited, edit, said):
    assert said in run("replay", edited(edit))[1]


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (b"", "is empty"),
        (b'{"format": "agentch', "cut off"),
        (b"\x89PNG\r\n", "not JSON"),
        (b"[" * 100_000, "too deep"),
        (b" " * (2**20 + 1), "larger than 1 MB"),
    ],
    ids=range(5),
)
def test_a_file_that_is_no_record_is_explained(tmp_path, monkeypatch, data, said):
    monkeypatch.setattr(exports, "MAX_MB", 1)
    (file := tmp_path / "bad.json").write_bytes(data)
    assert said in run("replay", file)[1]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_a_file_as_windows_saves_it(tmp_path, encoding):
    (file := tmp_path / "chat.json").write_text(APPROVALS.read_text(), encoding, newline="\r\n")
    assert exports.load(file) == exports.load(APPROVALS)
