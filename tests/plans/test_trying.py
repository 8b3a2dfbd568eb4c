"""What a plan is held against before it is shown, and what its steps are told."""

import pytest

from apps.plans.models import Plan
from apps.web.templatetags.cards import worded
from tests.plans.test_rehearsing import replays
from tests.support import Call, Reply
from tests.support.plans import delegated, exact, plan_call, shell
from tests.support.rewinds import restore, rewind
from tests.support.team import get_approved, require_review


def edit(id, old, new, after=(), path="a.txt"):
    return exact(id, "update_file", after, path=path, old_text=old, new_text=new)


@pytest.mark.parametrize("layer_form", ["overlay", "swapped copy"], indirect=True)
def test_the_planner_tries_a_command_and_nothing_stays(owner, model, layer_form):
    chat = owner.chat({"a.txt": b"one\n"}, role="planner")
    host, port = model.url.removeprefix("http://").split(":")
    model.say(
        Reply(
            Call("try_command", command="cat a.txt; rm a.txt; touch b.txt ~/c.txt"),
            Call("try_command", command="ls . ~"),
            Call("try_command", command=f"echo > /dev/tcp/{host}/{port}"),
        )
    )

    chat.ask("Do the tests pass?")

    first, second, third = model.requests[-1].results
    assert first["text"].strip() == "one" and third["is_error"]
    assert "a.txt" in second["text"] and not {"b.txt", "c.txt"} & {*second["text"].split()}
    assert [file.name for file in chat.workspace.iterdir()] == ["a.txt"]


def test_a_weak_sandbox_tries_no_command_for_one_who_approves_each(owner, model, settings):
    settings.AGENTCHAT_SANDBOX = "landlock"
    model.say(Reply(Call("try_command", command="true")))

    owner.chat(role="planner", autonomy="ask").ask("Try it.")

    assert "try_command" not in model.requests[0].tool_names
    assert "too weak" in model.requests[-1].results[0]["text"]


@pytest.mark.parametrize(
    ("steps", "fault"),
    [
        ([edit("x", "uno", "two")], "not in the file"),
        ([edit("x", "one", "two", path="A.txt")], "a.txt"),
        ([edit("1", "one", "two"), edit("x", "one", "three", ["1"])], "not in the file"),
        ([exact("x", "create_file", path="a.txt", content="")], "already exists"),
        ([edit("x", "uno", "{{PLACEHOLDER_word}}")], "not in the file"),
        ([exact("1", "delete_file", path="a.txt"), edit("x", "one", "two", ["1"])], "a.txt"),
        ([shell("1", "echo uno > a.txt"), edit("x", "uno", "two")], "not in the file"),
        ([delegated("1", "create_file", writes=["b"]), edit("x", "uno", "2", ["1"])], "not in"),
    ],
)
def test_an_edit_that_cannot_apply_goes_back_to_the_model(owner, model, steps, fault):
    chat = owner.chat({"a.txt": b"one\n"}, role="planner")
    model.say(Reply(plan_call(*steps)))

    chat.ask("Work it out.")

    (result,) = model.requests[-1].results
    assert result["is_error"] and fault in result["text"].partition("Step x: ")[2]
    assert (chat.plans(), chat.file("a.txt")) == ([], "one\n")


@pytest.mark.parametrize(
    "steps",
    [
        [edit("2", "two", "three", ["1"]), edit("1", "one", "two")],
        [
            exact("1", "delete_file", path="a.txt"),
            exact("2", "create_file", ["1"], path="a.txt/b", content=""),
        ],
        [
            shell("1", "echo uno > a.txt"),
            exact("2", "list_dir", ["1"]),
            edit("3", "uno", "2", ["2"]),
        ],
        [delegated("1", "create_file", writes=["*.txt"]), edit("2", "uno", "two", ["1"])],
        [edit("1", "one", "{{PLACEHOLDER_word}}"), edit("2", "uno", "two", ["1"])],
        [
            exact(
                "1",
                "update_file",
                path="a.txt",
                edits=[
                    {"old_text": "one", "new_text": "{{PLACEHOLDER_word}}"},
                    {"old_text": "uno", "new_text": "two"},
                ],
            )
        ],
    ],
)
def test_an_edit_that_earlier_work_can_make_fit_is_proposed(propose, steps):
    plan = propose(*steps, files={"a.txt": b"one\n"})

    assert (plan.state()["status"], plan.chat.file("a.txt")) == ("proposed", "one\n")


def test_a_persons_edit_is_tried_too(propose):
    plan = propose(edit("x", "one", "two"), files={"a.txt": b"one\n"})

    refused = plan.post("edit", steps=[edit("x", "uno", "two")])

    assert "not in the file" in refused.json()["fields"]["steps.0.calls.0"]


def test_plan_this_reads_first_and_a_replay_follows(owner, model):
    chat = owner.chat({"a.txt": b"one\n"})
    model.say(
        Reply(Call("read_file", path="a.txt")),
        Reply(plan_call(edit("x", "uno", "two"))),
        Reply(plan_call(edit("x", "one", "two"))),
    )

    chat.ask("Add a dark mode.", plan=True)

    assert {"read_file", "try_command"} <= set(model.requests[0].tool_names)
    assert chat.plan().state()["status"] == "proposed"
    assert replays(chat)


def test_the_card_shows_edits_as_diffs_and_code_as_code(propose):
    step = edit("x", "one", "<two>") | {"action": "Call `f(<b>)` in\n```py\nx = `1`\n```"}

    page = propose(step, files={"a.txt": b"one\n"}).chat.page()

    assert '<td class="sign">+</td><td>&lt;two&gt;</td>' in page
    assert "<dt>old_text</dt>" not in page
    assert '<code class="in-words">f(&lt;b&gt;)</code>' in page
    assert '<code class="in-words block">x = `1`</code>' in page


@pytest.mark.parametrize(
    ("text", "drawn"),
    [
        ("``a`b`` and `c\nd` or `e", "[a`b] and `c\nd[ or ]e"),
        ("a\n````md\n```\nx\n```\n````\nb", "a{```\nx\n```]b"),
        ("```unclosed `x`", "```unclosed [x]"),
        pytest.param("```" + "a" * 500_000, "```" + "a" * 500_000, id="long"),
    ],
)
def test_backticks_pair_with_a_run_of_their_own_length(text, drawn):
    html = worded(text, Plan()).replace("</code>", "]").replace('<code class="in-words">', "[")

    assert html.replace('<code class="in-words block">', "{") == drawn


def told(model):
    """What the last step that began was told besides its brief."""
    openings = [request.opening for request in model.requests if "Your step" in request.opening]
    return openings[-1].partition("More about the plan")[2]


def test_a_step_is_told_the_users_words_the_strategy_and_what_was_changed(owner, model):
    chat = owner.chat(role="planner")
    model.say(Reply(plan_call(shell("old", "true"))))
    chat.ask("An-earlier-job.")
    chat.plan().press("execute")
    steps = (
        exact("a", "create_file", path="made.py", content="x"),
        exact("other", "create_file", path="unrelated.py", content="x"),
        shell("b", "true", ["a"]),
        delegated("c", "read_file", after=["b"]),
    )
    model.say(Reply("Noted."), Reply(plan_call(*steps, strategy="Inside-out.")))
    chat.ask("Never use mocks.")
    chat.ask("Plan some tests.")

    chat.plan().press("execute")

    for each in ("Never use mocks.", "Inside-out.", '"a": "made.py"'):
        assert each in told(model)
    assert "An-earlier-job" not in told(model) and '"other"' not in told(model)


def test_a_plan_that_only_read_does_not_end_the_users_words(owner, model):
    chat = owner.chat(role="planner")
    model.say(Reply(plan_call(exact("look", "list_dir"))))
    chat.ask("Never use mocks.")
    chat.plan().press("execute")
    model.say(Reply(plan_call(delegated("c", "create_file"))))
    chat.ask("Now the tests.")

    chat.plan().press("execute")

    assert "Never use mocks." in told(model)


def test_a_start_that_was_rewound_does_not_end_the_users_words(propose, model):
    plan = propose(shell("a", "cat go"))
    chat = plan.chat
    plan.press("execute")
    chat.ask("Why?")
    chat.call("PUT", "/files/go", b"")
    plan.press("resume")
    chat.ask("Never use mocks.")
    rewound = rewind(chat, "Why?")
    plan.press("resume")
    restore(chat, rewound)
    model.say(Reply(plan_call(delegated("c", "create_file"))))
    chat.ask("Now the tests.")

    chat.plan().press("execute")

    assert "Never use mocks." in told(model) and "Why?" not in told(model)


def test_a_second_plan_for_one_request_is_told_that_request(owner, model):
    chat = owner.chat(role="planner")
    model.say(Reply(plan_call(shell("a", "true"))), Reply(plan_call(delegated("c", "create_file"))))
    chat.ask("Never use mocks.")
    chat.plan().press("execute")

    chat.plan().press("execute")

    assert "Never use mocks." in told(model)


@pytest.mark.parametrize("is_reviewed", [False, True])
def test_words_after_the_card_count_unless_review_is_required(
    propose, owner, stranger, model, is_reviewed
):
    if is_reviewed:
        require_review(owner)
    plan = propose(delegated("c", "create_file"))
    if is_reviewed:
        get_approved(plan, stranger)
    plan.chat.ask("Never use mocks.")

    plan.press("execute")

    assert "Work it out." in told(model) and ("Never use mocks." in told(model)) != is_reviewed
    assert replays(plan.chat)


def test_a_kept_steps_files_are_named_to_later_steps_the_model_and_the_api(propose, model):
    first = exact("a", "create_file", path="made.py", content="x")
    plan = propose(first, shell("b", "false", ["a"]))
    assert plan.press("execute") == "failed"
    plan.post("edit", steps=[first, delegated("c", "read_file", after=["a"])])
    edited = plan.chat.plan()

    assert edited.press("execute") == "completed"

    assert '"a": "made.py"' in told(model)
    report = edited.chat.context.messages.filter(topic="report").last().blocks[0]["text"]
    assert '"files_changed": "made.py"' in report
    assert edited.steps("files_changed") == {"a": ["made.py"], "c": []}
