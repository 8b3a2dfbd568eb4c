"""Scripted conversations, which between them take every kind of event through a replay."""

import json

from apps.runs.models import Run
from apps.workers import embedded
from tests.support import Call, HttpError, Reply
from tests.support.plans import delegated, exact, plan_call
from tests.support.waiting import eventually


def approvals(owner, model, runner):
    chat = owner.chat({"notes.txt": b"Buy milk.", "photo.png": b"not a picture"}, autonomy="ask")
    model.say(
        Reply("Let me check the notes.", Call("read_file", path="notes.txt"), Call("list_dir")),
        Reply(Call("create_file", path="list.txt", content="milk")),
        Reply(Call("ask_user", question="Keep the notes?")),
        Reply(Call("delete_file", path="notes.txt")),
        Reply("The list has one item."),
        Reply(Call("create_file", path="more.txt", content="eggs")),
        Reply("There are two lists."),
    )
    chat.ask("Turn my notes into a list.", attachments=["photo.png"])
    chat.answer("allow")
    chat.ask("No.")
    chat.answer("deny")
    chat.call("PATCH", body={"autonomy": "auto"})
    chat.ask("One more.")
    assert chat.shown()[-2:] == ["The list has one item.", "There are two lists."]
    return chat


def plans(owner, model, runner):
    chat = owner.chat(role="planner")
    write = exact("a", "create_file", path="a.txt", content="{{PLACEHOLDER_text}}")
    steps = [write, delegated("b", "list_dir"), delegated("c", "list_dir"), exact("d", "list_dir")]
    model.say(Reply(plan_call(write)), Reply(plan_call(*steps)))
    model.say(Reply("One step failed."), Reply("The project is tidy."))
    model.when("Task-b", Reply(Call("list_dir"), delay=0.1), Reply("Beta."))
    model.when("Task-c", Reply("FAILED: no luck."), Reply("Gamma."))
    chat.ask("Work it out.")
    chat.plan().press("refine", feedback="Look around too.")
    assert chat.plan().press("execute", skip=["d"], values={"text": "Hello"}) == "failed"
    assert chat.plan().press("resume") == "completed"
    return chat


def scope(owner, model, runner):
    chat = owner.chat(role="planner")
    step = delegated("a", "create_file", "execute_command", writes=["a"], check="test -e a")
    model.say(Reply(plan_call(step)), Reply("It stayed in scope."))
    stray, outside, inside = (
        Reply(Call("execute_command", command="touch b")),
        *(Reply(Call("create_file", path=path, content="x")) for path in "ca"),
    )
    model.when("Task-a", stray, outside, Reply("Done."), inside, Reply("Now it is."))
    chat.ask("Work it out.")
    chat.plan().press("execute")
    chat.answer("deny")
    chat.answer("allow")
    assert chat.call("POST", "/undo").json() == {"files": ["a", "c"]}
    return chat


def fallback(owner, model, runner):
    chat = owner.chat()
    written = Reply(json.dumps({"goal": "Look", "steps": [exact("a", "list_dir")]}))
    model.say(Reply(Call("read_file", raw="[]")), written, written, Reply("It is empty."))
    assert chat.ask("Look around.")["status"] == "waiting"
    chat.ask("Look again.", plan=True)
    chat.plan().press("execute")
    assert chat.shown() == ["It is empty."]
    return chat


def long_task(owner, model, runner):
    chat = owner.chat()
    tasks = [Call("task", description=n, prompt=f"Task-{n}", agent="explore") for n in "ab"]
    model.say(
        Reply("Half an answ", fault="overloaded"),
        Reply(*tasks),
        HttpError(400, "invalid_request_error", "prompt is too long: 9 tokens > 50000 maximum"),
        Reply("Two agents looked."),
        HttpError(400, "invalid_request_error", "Broken"),
        Reply("Both found nothing."),
        Reply("Nothing was found."),
    )
    model.when("Task-a", Reply("Let me check the folder.", Call("list_dir")), Reply("Alpha."))
    model.when("Task-b", Reply("Beta."))
    assert chat.ask("Search.")["outcome"] == "failed"
    for action in ("/retry", "/compact"):
        chat.call("POST", action)
        assert chat.settle()["outcome"] == "completed"
    assert chat.context.messages.filter(topic="summary").count() == 2
    return chat


def interruptions(owner, model, runner):
    chat = owner.chat()
    busy = HttpError(429, "rate_limit_error", "Slow down", retry_after=100)
    model.say(Reply("The first half is", fault="stall"), busy, Reply("Lost", fault="stall"))
    model.say(Reply("Lost again", fault="stall"), Reply("All five are answered."))
    chat.send("One")
    eventually(lambda: "The first half is" in chat.page(), "the draft")
    chat.send("Two")
    chat.stop()

    chat.send("Three")
    eventually(lambda: Run.objects.filter(note__contains="Retry 1").exists(), "the wait")
    chat.send("Four")
    runner.restart()
    eventually(lambda: len(model.requests) == 3, "the request after the crash")
    runner.stop()
    runner.run(embedded.hand_back())
    chat.send("Five")
    runner.start()
    eventually(lambda: len(model.requests) == 4, "the request after the shutdown")
    chat.send("Go on.")
    runner.restart()
    chat.settle()
    assert chat.shown() == ["The first half is", "All five are answered."]
    return chat


ALL = [approvals, plans, scope, fallback, long_task, interruptions]
