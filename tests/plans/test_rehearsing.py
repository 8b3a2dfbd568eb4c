"""Rehearse shows what a plan would do, and does none of it."""

import pytest

from apps.changes.models import Change
from apps.replays import exporting, player, transcripts
from apps.runs.models import ToolCall
from tests.support import Reply
from tests.support.plans import call, delegated, exact, plan_call, shell
from tests.support.product import Product
from tests.support.team import ask, require_review
from tests.support.waiting import eventually
from tests.workers.visitor import Visitor

EDIT = exact("edit", "update_file", path="a.txt", old_text="one", new_text="two")
FILES = {"a.txt": b"zero\none\n"}


def rehearse(plan, **body):
    assert plan.press("rehearse", **body) == "proposed"
    return plan.state()["rehearsal"]


def fared(rehearsal):
    return [(step["status"], step["note"]) for step in rehearsal["steps"]]


def replays(chat):
    replayed = player.replay(record := exporting.export(chat.context))
    return not (replayed.divergence or transcripts.difference(record.transcript, replayed[0]))


@pytest.mark.parametrize("layer_form", ["overlay", "mounted copy", "swapped copy"], indirect=True)
def test_it_shows_the_real_diff_and_checks_and_leaves_nothing(propose, model, layer_form):
    plan = propose(
        EDIT | {"check": "grep two a.txt && touch by-check"},
        shell("build", "cat a.txt x.log > b.txt; pwd; rm x.log; touch ~/mark", after=["edit"]),
        shell("real", "pwd"),
        files=FILES | {".gitignore": b"*.log", "x.log": b"ignored\n"},
    )
    workspace = plan.chat.context.workspace

    rehearsal = rehearse(plan)

    assert (rehearsal["status"], rehearsal["outdated"]) == ("passed", "")
    assert " zero\n-one\n+two\n" in rehearsal["diff"] and "+two\n+ignored\n" in rehearsal["diff"]
    assert "by-check" not in rehearsal["diff"]
    assert [step["check_status"] for step in rehearsal["steps"]] == ["passed", *["unchecked"] * 2]
    assert sorted(file.name for file in workspace.root.iterdir()) == [
        ".gitignore",
        "a.txt",
        "x.log",
    ]
    assert plan.chat.file("a.txt") == "zero\none\n" and not (workspace.home / "mark").exists()
    assert (len(model.requests), Change.objects.count(), ToolCall.objects.count()) == (1, 0, 1)
    assert not list(workspace.base.parents[1].glob("intents/*"))
    assert plan.press("execute") == "completed"
    assert plan.steps("result")["real"] == rehearsal["steps"][2]["output"]


def test_a_wrong_check_fails_it_and_the_model_hears_when_next_asked(propose, model):
    plan = propose(EDIT | {"check": "pytets"}, shell("next", "true", ["edit"]), files=FILES)

    rehearsal = rehearse(plan)

    assert (rehearsal["status"], rehearsal["steps"][0]["check_exit_code"]) == ("failed", 127)
    assert fared(rehearsal)[1] == ("untried", "It needs a step that failed.")
    assert "pytets: command not found" in plan.chat.page()
    model.say(Reply("It is a typo."))
    plan.press("refine", feedback="Mend it.")
    assert "pytets: command not found" in model.requests[-1].text
    assert replays(plan.chat)


def test_it_says_what_it_could_not_try(propose, owner):
    event = call("create_calendar_event", title="Lunch", startTime="2031-03-04T12:00")
    plan = propose(
        delegated("write", "create_file"),
        shell("after", "true", ["write"]),
        delegated("read", "read_file", after=["edit"]),
        EDIT | {"calls": [*EDIT["calls"], event]},
        shell("last", "grep two a.txt", ["read"]),
        exact("fetch", "execute_command", command="true", network=True),
        exact("blank", "create_file", path="{{PLACEHOLDER_name}}", content="x"),
        shell("unticked", "true"),
        shell("also", "true", ["unticked"]),
        files=FILES,
    )

    rehearsal = rehearse(plan, skip=["unticked"])

    no_model = ("untried", "An agent does it, and a rehearsal calls no model.")
    assert fared(rehearsal) == [
        no_model,
        ("untried", "It needs step 1."),
        no_model,
        ("passed", "Without create_calendar_event."),
        ("passed", ""),
        ("untried", "It needs the network."),
        ("untried", "It needs its details filled in."),
        *[("skipped", "It is left out.")] * 2,
    ]
    assert "with 5 steps not tried" in plan.chat.page()
    assert "Lunch" not in owner.browser.get("/calendar/?week=2031-03-04").text


def test_a_plan_with_nothing_to_try_is_refused(propose, stranger):
    plan = propose(delegated("write", "create_file"))

    assert "No step can be rehearsed" in plan.post("rehearse").json()["error"]
    assert stranger.call("POST", f"{plan.path}/rehearse").status_code == 404


def test_a_reviewer_sees_it_and_when_it_is_out_of_date(propose, stranger):
    named = exact("new", "create_file", path="b.txt", content="Hi {{PLACEHOLDER_who}}")
    plan = propose(EDIT, named, files=FILES)
    assert "+Hi Ada" in rehearse(plan, values={"who": "Ada"})["diff"]

    def seen():
        page = stranger.browser.get(f"/plans/{plan.id}/review/").text
        assert "Hi Ada" in page or "Hi Bo" in page
        return stranger.call("GET", plan.path).json()["rehearsal"][
            "outdated"
        ], "Out of date" in page

    plan.post("reviewers", username="stranger", values={"who": "Bo"})
    assert seen() == ("It had other values or steps.", True)
    assert "+Hi Bo" in rehearse(plan)["diff"]
    assert seen() == ("", False)
    plan.chat.call("PUT", "/files/c.txt", b"new")
    assert seen() == ("The workspace has changed since.", True)


@pytest.mark.parametrize("ending", ["stop", "execute"])
def test_stop_and_execute_end_it(propose, settings, ending):
    plan = propose(shell("wait", "touch begun; test -e go || sleep 60"))
    workspaces = settings.AGENTCHAT_DATA_DIR / "workspaces"
    before = set(workspaces.iterdir())
    plan.post("rehearse")
    eventually(lambda: list(workspaces.glob("*/files/begun")), "the rehearsal to begin")
    assert plan.post("rehearse").status_code == 409

    plan.chat.call("PUT", "/files/go", b"")
    if ending == "stop":
        plan.chat.stop()
    else:
        assert plan.press("execute") == "completed"

    assert (plan.state()["rehearsal"], set(workspaces.iterdir())) == (None, before)
    assert replays(plan.chat)


def test_after_a_failure_it_repeats_nothing_that_the_edited_version_keeps(propose):
    first, last = shell("first", "echo x >> count"), EDIT | {"depends_on": ["first"]}
    plan = propose(first, last | {"check": "false"}, files=FILES)
    assert plan.press("execute") == "failed"
    assert plan.post("edit", steps=[first, last | {"check": "grep two a.txt"}]).status_code == 201

    rehearsal = rehearse(plan.chat.plan())

    assert fared(rehearsal) == [("kept", "It is done already."), ("passed", "")]
    assert (rehearsal["steps"][1]["check_output"].strip(), rehearsal["diff"]) == ("two", "")
    assert "not tried" not in plan.chat.page()


@pytest.mark.parametrize(
    ("terms", "cause"),
    [
        ({"skip": ["typo"]}, "no step 'typo'"),
        ({"values": {"typo": "b.txt"}}, "no such placeholder"),
        ({"values": {"name": "../b.txt"}}, "outside the workspace"),
    ],
)
def test_terms_that_execute_would_refuse_are_refused(propose, terms, cause):
    named = exact("new", "create_file", path="{{PLACEHOLDER_name}}", content="x")
    plan = propose(EDIT, named, files=FILES)

    refused = plan.post("rehearse", **terms)

    assert (refused.status_code, plan.state()["rehearsal"]) == (400, None)
    assert cause in refused.text


def test_a_reviewer_sees_no_file_that_was_only_read_and_no_ignored_one(propose, stranger):
    plan = propose(
        exact("read", "read_file", path=".env") | {"check": "echo $((6 * 7))th"},
        exact("set", "update_file", path=".env", old_text="A=1", new_text="A=2"),
        files={".gitignore": b".env", ".env": b"A=1\nKEY=hunter2\n"},
    )
    ask(plan, stranger)

    assert "+++ b/.env\nAn ignored file" in rehearse(plan)["diff"]

    assert "hunter2" in plan.chat.page() and "hunter2" in str(plan.state())
    page = stranger.browser.get(f"/plans/{plan.id}/review/").text
    for seen in (page, stranger.call("GET", plan.path).text):
        assert "42th" in seen and "hunter2" not in seen


def test_where_no_command_may_run_the_edits_are_still_shown(propose, owner, settings):
    settings.AGENTCHAT_SANDBOX = "landlock"
    require_review(owner)
    plan = propose(EDIT | {"check": "true"}, shell("build", "true"), files=FILES)

    rehearsal = rehearse(plan, skip=["build"])

    assert fared(rehearsal)[0] == ("passed", "Without its check, which this server can't rehearse.")
    assert "+two" in rehearsal["diff"] and "with 1 step tried in part" in plan.chat.page()
    assert "No step could be tried" in rehearse(plan, skip=["edit"])["problem"]


def test_the_check_of_a_step_that_writes_no_file_is_run(propose):
    event = exact("meet", "create_calendar_event", title="Lunch", startTime="2031-03-04T12:00")
    looks = delegated("look", "read_file", after=["edit"], check="grep two a.txt")
    plan = propose(EDIT, looks, event | {"check": "pytets"}, files=FILES)

    steps = rehearse(plan)["steps"]

    assert [step["check_status"] for step in steps] == ["unchecked", "passed", "failed"]


@pytest.mark.slow
@pytest.mark.parametrize("sandbox", ["bubblewrap", "landlock"])
def test_after_a_kill_it_starts_again_and_leaves_nothing(tmp_path, model, sandbox):
    options = {"AGENTCHAT_SANDBOX": sandbox, "AGENTCHAT_LEASE_SECONDS": "2"}
    with Product(tmp_path, model.url, **options) as product:
        (visitor := Visitor(product)).become_administrator()
        waits = "echo x >> begun; for _ in $(seq 600); do test -e go && exit; sleep 0.1; done"
        model.say(Reply(plan_call(exact("wait", "execute_command", command=waits))))
        chat = visitor.ask("Work it out.", role="planner")
        (plan,) = eventually(lambda: visitor.api("GET", "/v1/plans")["items"], "the plan")
        path, workspaces = f"/v1/plans/{plan['id']}", product.data / "workspaces"
        eventually(lambda: visitor.request("POST", f"{path}/rehearse").status == 202, "Rehearse")
        eventually(lambda: list(workspaces.glob("*/files/begun")), "the rehearsal to begin")
        visitor.request("PUT", f"{chat}/files/go", b"")

        product.kill()
        product.start()

        eventually(lambda: visitor.api("GET", path)["rehearsal"]["diff"], "its result", seconds=60)
        assert visitor.api("GET", path)["rehearsal"]["diff"].endswith("@@ -0,0 +1 @@\n+x\n")
        eventually(lambda: len(list(workspaces.iterdir())) == 1, "both copies to be removed")
        assert [file.name for file in workspaces.glob("*/files/*")] == ["go"]
