"""A set-up runs once, and each conversation gets a copy of what it made."""

import pytest

from apps.plans.models import Plan
from apps.projects.models import SetUp
from apps.replays import rerunning
from tests.support.gitserver import put
from tests.support.plans import exact
from tests.support.projects import log, pending, prepared, run, started, wait_for_log
from tests.support.waiting import eventually

from .steps import ENDLESS

pytestmark = pytest.mark.slow


def test_later_conversations_reuse_the_result_on_todays_source(
    make, owner, model, source, installing, mirror
):
    project = make(setup=installing)
    assert run(owner.chat(project=project), model, "tools/tool") == "from-outsidecached\none\n"
    put(source, {"app.py": "two\n"})

    chat = owner.chat(project=project)

    assert (
        run(chat, model, "tools/tool; git status --short") == "from-outsidecached\ntwo\n M app.py\n"
    )
    assert (len(mirror.requests), pending(chat)) == (1, [])


def test_conversations_that_start_together_share_one_set_up(make, owner, installing, mirror):
    project = make(setup=f"sleep 0.5; {installing}")

    chats = [owner.chat(project=project) for _ in range(3)]

    assert [prepared(chat)["environment"] for chat in chats] == ["ready"] * 3
    assert len(mirror.requests) == 1


@pytest.mark.parametrize(
    ("change", "runs"),
    [
        ({"notes": "Be brief.", "name": "New", "shared": True, "hosts": ["a.example"]}, 1),
        ({"variables": {"MODE": "other"}}, 2),
        ("command", 2),
        ("lock file", 2),
        ("rebuild", 2),
    ],
)
def test_what_makes_it_run_again(make, owner, source, installing, mirror, change, runs):
    started(owner, project := make(setup=installing))
    if change == "lock file":
        put(source, {"deep/er/package-lock.json": "{}"})
    elif change == "rebuild":
        assert owner.call("POST", f"/v1/projects/{project}/setup").status_code == 202
        eventually(lambda: SetUp.objects.filter(status="ready").exists(), "the rebuild")
    else:
        fields = {"setup": f"{installing}; true"} if change == "command" else change
        assert owner.call("PATCH", f"/v1/projects/{project}", fields).status_code == 200

    assert started(owner, project).state()["environment"] == "ready"
    assert len(mirror.requests) == runs


def test_no_conversation_alters_what_the_next_gets(make, owner, stranger, model, installing):
    project = make(setup=f"sleep 0.3; cp app.py seen; {installing}", shared=True)
    first = stranger.chat({"app.py": b"spoilt\n"}, project=project)
    run(first, model, "echo spoilt | tee -a tools/package ~/cache")

    said = run(owner.chat(project=project), model, "tools/tool; cat seen")

    assert said == "from-outsidecached\none\none\n"


@pytest.mark.parametrize("sandbox", ["bubblewrap", "landlock"])
def test_what_it_made_is_no_change_and_its_edits_are_dropped(make, owner, model, settings, sandbox):
    settings.AGENTCHAT_SANDBOX = sandbox
    setup = "mkdir -p gen/a empty; touch gen/a/b 'v[1].py'; echo x >> app.py; rm requirements.txt"
    chat = owner.chat(project=make(setup=f"{setup}; mkdir big; touch big/{{0..1000}}"))

    said = run(
        chat,
        model,
        "git status --short; cat app.py; touch gen/later empty/mine.py big/later; ls v*",
    )

    assert said == "one\nv[1].py\n"
    assert pending(chat) == ["empty/mine.py", "gen/later"]


def test_a_file_that_the_source_has_gained_outranks_the_made_one(make, owner, source, model):
    started(owner, project := make(setup="mkdir gen; echo made | tee gen/a gen/b"))
    put(source, {"gen/a": "theirs\n"})
    chat = owner.chat(project=project)

    assert run(chat, model, "cat gen/a gen/b; echo more >> gen/a") == "theirs\nmade\n"
    assert pending(chat) == ["gen/a"]


def test_a_sandbox_that_cannot_mount_runs_it_in_each_conversation(make, owner, model, settings):
    settings.AGENTCHAT_SANDBOX = "landlock"
    project = make(setup='pwd > place; echo "[$TOKEN]"', secrets={"TOKEN": "made-up-9f3k2"})

    for chat in (owner.chat(project=project), owner.chat(project=project)):
        assert run(chat, model, "cat place") == f"{chat.workspace}\n"
        assert "offers none" in log(chat) and "given no secrets" in log(chat)
        assert log(chat).endswith("[]\n")


def test_nothing_is_uploaded_into_a_workspace_that_is_being_set_up(make, owner, settings):
    settings.AGENTCHAT_SANDBOX = "landlock"
    chat = owner.chat(project=make(setup=f"echo x >> app.py; {ENDLESS}"))
    wait_for_log(chat, "working")

    assert chat.call("PUT", "/files/app.py", b"mine").status_code == 409
    chat.call("DELETE", "/setup")
    prepared(chat)
    assert (chat.file("app.py"), pending(chat)) == ("one\n", [])


def test_replay_plan_repeats_commands_with_the_environment(make, propose):
    project = make(setup="echo made > file", variables={"A": "b"})
    plan = propose(exact("a", "execute_command", command='cat file; echo "$A"'), project=project)
    plan.post("execute")
    plan.chat.settle()

    rerunning.rerun(Plan.objects.get(), (outcomes := []).append)
    (outcome,) = outcomes

    assert ([call.left_out for call in outcome.calls], outcome.differences) == ([""], [])


def test_a_clone_is_set_up_too(make, owner, forge, model):
    project = make(
        source=forge.publish("shop", {"a": "cloned"}), setup="git log --format=%s > made"
    )

    assert run(owner.chat(project=project), model, "cat made") == "Add files\n"
