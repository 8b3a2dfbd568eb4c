"""Whatever happens, in whatever order, the API accepts the next request."""

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support import Call, HttpError, Reply
from tests.support.plans import delegated, exact, plan_call, shell
from tests.support.waiting import eventually

parts = st.lists(
    st.sampled_from(
        [
            "A finding.",
            "Let me check the log.",
            " \n",
            "",
            Call("list_dir"),
            Call("create_file", path="a.txt", content="x"),
            Call("no_such_tool"),
            Call("read_file", raw='{"pa'),
            Call("ask_user", question="Which?"),
            plan_call(exact("a", "list_dir"), shell("b", "true"), delegated("c", "list_dir")),
            '{"goal": "Tidy", "steps": ["Tidy up"]}',
        ]
    ),
    max_size=3,
)
stops = st.sampled_from(
    [
        None,
        None,
        "max_tokens",
        "pause_turn",
        "refusal",
        "brand_new",
        "model_context_window_exceeded",
    ]
)
answers = st.one_of(
    st.builds(lambda parts, stop: Reply(*parts, stop=stop), parts, stops),
    st.builds(lambda parts: Reply(*parts, fault="early_end"), parts),
    st.just(HttpError(401, "authentication_error", "invalid key")),
)
hangs = st.one_of(
    st.builds(lambda parts: Reply(*parts, fault="stall"), parts),
    st.just(Reply(Call("execute_command", command="sleep 60"), Call("list_dir"))),
)
interruptions = st.lists(
    st.sampled_from(["message", "plan this", "restart", "model", "planner", "execute", "refine"]),
    max_size=3,
)
turns = st.tuples(st.lists(answers, max_size=3), hangs, interruptions)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(turns=st.lists(turns, min_size=1, max_size=3))
def test_no_sequence_of_events_breaks_the_history(owner, model, runner, settings, turns):
    chat = owner.chat()
    for script, hang, interruptions in turns:
        model.reset()
        model.say(*script)
        model.otherwise = lambda _, hang=hang: hang
        chat.send("Go on.")
        eventually(lambda s=script: model.requests[len(s) :] or not chat.is_running())
        for interruption in interruptions:
            match interruption:
                case "message":
                    chat.send("One more thing.")
                case "plan this":
                    chat.send("Another thing.", plan=True)
                case "planner":
                    chat.call("PUT", "/role", {"role": "planner"})
                case "execute" if chat.plans():
                    chat.plan().post("execute")
                case "refine" if chat.plans():
                    chat.plan().post("refine", feedback="Less.")
                case "restart":
                    runner.restart()
                case "model":
                    settings.AGENTCHAT_MODEL += "x"
        chat.stop()
        assert model.refusals == []

    model.reset()
    assert chat.ask("And finally.")["outcome"] == "completed"
    assert model.refusals == []
