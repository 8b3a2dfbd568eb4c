from apps.runs.models import ToolCall
from tests.support import Call, Reply
from tests.support.waiting import eventually


def test_stop_closes_the_stream_and_keeps_its_text(chat, model):
    model.say(Reply("Let me check the log. The first half is", fault="stall"))
    chat.send("Tell me.")
    eventually(lambda: "The first half is" in chat.page(), "the draft")

    assert chat.stop()["outcome"] == "stopped"

    eventually(lambda: model.requests[0].hung_up, "the stream to be closed")
    assert chat.shown() == ["The first half is"]
    assert chat.ask("Go on.")["outcome"] == "completed"
    assert "Let me check the log. The first half is" in model.requests[1].text


def test_stop_ends_a_command_and_runs_no_later_call(chat, model):
    later = Call("create_file", path="later.txt", content="x")
    model.say(Reply(Call("execute_command", command="echo $((6*7))th; sleep 60"), later))
    chat.send("Run it.")
    eventually(lambda: "42th" in chat.page(), "the command to start")

    chat.stop()

    assert [call.status for call in ToolCall.objects.all()] == ["cancelled", "cancelled"]
    assert not (chat.workspace / "later.txt").exists()
    chat.ask("Go on.")
    cut, never = model.requests[1].results
    assert "42th" in cut["text"]
    assert never["text"].startswith("Not run")


def test_a_message_from_before_stop_waits_for_the_next_turn(chat, model):
    model.say(Reply("Half", fault="stall"))
    chat.send("One")
    eventually(lambda: model.requests, "the request")
    chat.send("Two")
    assert (chat.stop()["outcome"], len(model.requests)) == ("stopped", 1)
    chat.ask("Three")
    assert "Two" in model.requests[1].text


def test_a_message_sent_right_after_stop_is_answered(chat, model, runner):
    runner.stop()
    chat.send("One")
    chat.call("POST", "/stop")
    chat.send("Two")
    runner.start()
    assert chat.settle()["outcome"] == "completed"
    assert [run.outcome for run in chat.context.runs.order_by("id")] == ["stopped", "completed"]


def test_stop_without_a_run_changes_nothing(chat):
    assert (chat.stop()["outcome"], chat.notices()) == (None, [])
