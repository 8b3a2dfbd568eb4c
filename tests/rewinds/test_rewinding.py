import json

import pytest

from apps.audit.models import Record
from apps.calendars.models import Event
from apps.changes import baseline, undoing, uploads
from apps.contexts.models import Message
from apps.delivery.models import Push
from apps.metrics import rebuilding
from apps.plans.models import Step
from apps.rewinds import rows
from apps.runs.models import ModelCall
from tests.changes.test_editing import edit
from tests.replays.commands import MATCHES, run
from tests.support import Call, HttpError, Reply, downloads, team
from tests.support.plans import delegated, exact, plan_call, shell
from tests.support.rewinds import id_of, ok, preview, restore, rewind
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

MEETING = {"title": "<Review>", "startTime": "2099-03-22T14:00"}


def write(chat, model, text, content, path="a.txt", **fields):
    call = Call("create_file", path=path, content=content, overwrite=True)
    model.say(Reply(call), Reply(f"Done: {text}"))
    assert chat.ask(text, **fields)["outcome"] == "completed"


def said(chat):
    return [message["text"] for message in chat.messages("user")]


def everything(chat):
    state = chat.state()
    del state["usage"]
    return chat.call("GET", "/messages").json(), state, chat.file("a.txt")


def inbox(person):
    return person.call("GET", "/v1/inbox").json()["items"]


@pytest.fixture
def replays(tmp_path):
    def replays(chat):
        (file := tmp_path / "record.json").write_text(run("export_context", chat.id)[0])
        return run("replay", file, "--check") == MATCHES

    return replays


@pytest.fixture
def two_turns(chat, model):
    write(chat, model, "First", "1")
    write(chat, model, "Wrong-turn", "2")
    return chat


def test_all_is_as_before_and_a_restore_brings_all_back(chat, model, owner, replays):
    write(chat, model, "First", "1")
    before, requests = everything(chat), len(model.requests)
    todo = Call("todo_write", todos=[{"content": "Stray", "status": "pending"}])
    model.say(Reply(todo, Call("execute_command", command="echo 2 > a.txt; touch b")), Reply("Ok."))
    assert chat.ask("Wrong-turn")["todos"]
    model.say(Reply("A summary of Wrong-turn."))
    chat.call("POST", "/compact")
    usage, after = chat.settle()["usage"], everything(chat)

    told = preview(chat, "Wrong-turn")
    assert [(f["path"], f["kind"]) for f in told["files"]] == [
        ("a.txt", "changed"),
        ("b", "deleted"),
    ]
    assert (told["message_count"], "ignored files" in told["stays"][0]) == (2, True)
    rewound = rewind(chat, "Wrong-turn", revision=told["revision"])

    assert (everything(chat), chat.file("b"), chat.state()["usage"]) == (before, None, usage)
    assert owner.call("GET", "/v1/contexts?q=Wrong-turn").json()["items"] == []
    transcript = downloads.body(owner.browser.get(f"{chat.url}transcript.md"))
    assert b"Wrong" not in transcript + owner.browser.get(f"{chat.url}changes/").content
    assert "echo 2" not in chat.page()
    assert chat.call("POST", "/redo").status_code == 409
    chat.ask("Another way")
    # The same prefix and the same thinking, so the prompt cache still holds.
    first, second = (model.requests[n].body["messages"] for n in (requests, -1))
    assert first[:-1] == second[:-1]

    restore(chat, rewound)
    assert (everything(chat), chat.file("b")) == (after, "")
    assert chat.ask("Go on")["outcome"] == "completed"
    assert "Another way" not in model.requests[-1].text
    assert list(Record.objects.values_list("action", flat=True)) == ["rewound", "restored"]
    assert replays(chat)
    for call, sent in zip(ModelCall.objects.order_by("pk"), model.requests, strict=True):
        assert json.loads(json.dumps(rebuilding.body(call)))["messages"] == sent.body["messages"]


def test_branches_can_be_swapped_and_nested(two_turns, model, replays):
    chat = two_turns
    wrong = rewind(chat, "Wrong-turn")
    write(chat, model, "Second try", "3")
    second = restore(chat, wrong)
    assert (said(chat), chat.file("a.txt")) == (["First", "Wrong-turn"], "2")

    whole = rewind(chat, "First")
    assert (said(chat), chat.file("a.txt"), chat.state()["title"]) == ([], None, "")
    assert "Restore those first" in chat.call("POST", f"/rewinds/{second}/restore").json()["error"]
    assert [each["id"] for each in ok(chat.call("GET", "/rewinds"))["items"]] == [whole]

    restore(chat, whole)
    assert ok(chat.call("GET", f"/rewinds/{second}"))["messages"][0]["text"] == "Second try"
    restore(chat, second)
    assert (said(chat), chat.file("a.txt")) == (["First", "Second try"], "3")
    assert chat.call("POST", f"/rewinds/{second}/restore").status_code == 409
    assert chat.ask("Go on")["outcome"] == "completed"
    assert replays(chat)
    assert chat.call("DELETE").status_code == 204


def test_an_edit_sends_the_attachments_again_or_changes_nothing(owner, model, replays):
    chat = owner.chat({"attachments/notes.txt": b"milk"})
    write(chat, model, "Reed it", "1", attachments=["attachments/notes.txt"])
    before = everything(chat)
    body = {"message_id": id_of(chat, "Reed it"), "text": "Read it", "attachments": ["gone.txt"]}
    assert chat.call("POST", "/rewind", body).status_code == 404
    assert everything(chat) == before

    rewind(chat, "Reed it", text="Read it")

    assert (said(chat), chat.file("a.txt"), chat.state()["title"]) == (["Read it"], None, "Read it")
    assert "attachments/notes.txt" in model.requests[-1].text
    assert replays(chat)


def test_uploads_edits_and_deletions_are_taken_back_and_restored(owner, model, replays):
    names = ("a.txt", "old/b.txt", "data.csv", "attachments/own.txt", "attachments/later.txt")
    chat = owner.chat({"old/b.txt": b"b"})
    write(chat, model, "First", "1")
    edit(chat, "a.txt", "1", "1 and mine")
    chat.call("PUT", "/files/attachments/own.txt", b"own")
    before = list(map(chat.file, names))
    write(chat, model, "Wrong-turn", "2", attachments=["attachments/own.txt"])
    for path in ("a.txt", "data.csv", *names[3:]):
        chat.call("PUT", f"/files/{path}", b"uploaded")
    write(chat, model, "More", "3", attachments=["attachments/later.txt"])
    edit(chat, "a.txt", "3", "4")
    owner.press(f"{chat.url}files/delete/?path=old")
    after = list(map(chat.file, names))
    assert after == ["4", None, "uploaded", "uploaded", "uploaded"]

    told = preview(chat, "Wrong-turn")
    assert (told["overwritten"], told["stays"], "data.csv" in told["also"][0]) == ([], [], True)
    rewound = rewind(chat, "Wrong-turn")
    assert list(map(chat.file, names)) == before
    chat.call("PUT", "/files/data.csv", b"other")
    chat.ask("Another way")
    assert ("Edit 1" in model.requests[-1].text, "Edit 2" in model.requests[-1].text) == (1, 0)

    displaced = restore(chat, rewound)
    assert list(map(chat.file, names)) == after
    restore(chat, displaced)
    assert (chat.file("a.txt"), chat.file("data.csv")) == ("1 and mine", "other")
    assert replays(chat)


def test_a_rewound_upload_is_no_deletion_to_deliver(chat, model):
    chat.ask("Hello")
    chat.call("PUT", "/files/data.csv", b"1")
    write(chat, model, "Use it", "1")

    rewind(chat, "Hello")

    assert (chat.file("data.csv"), baseline.pending(chat.context).deltas) == (None, [])


def test_a_new_attachment_stays_for_the_edited_message(two_turns):
    chat = two_turns
    chat.call("PUT", "/files/new.txt", b"new")

    rewound = rewind(chat, "Wrong-turn", text="With this", attachments=["./new.txt"])

    assert chat.file("new.txt") == "new"
    restore(chat, restore(chat, rewound))
    assert (said(chat)[-1], chat.file("new.txt")) == ("With this", "new")


def test_what_has_no_record_stays_or_can_be_restored(two_turns, owner, monkeypatch):
    chat = two_turns
    for name in ("a.txt", "big"):
        (chat.workspace / name).write_text("unrecorded")
    monkeypatch.setattr(uploads, "MAX_STORED_BYTES", 5)
    owner.press(f"{chat.url}files/delete/?path=big")

    told = preview(chat, "Wrong-turn")
    assert (told["overwritten"], "no copy kept: big" in told["stays"][0]) == (["a.txt"], True)
    rewound = rewind(chat, "Wrong-turn")
    assert (chat.file("a.txt"), chat.file("big")) == ("1", None)
    restore(chat, rewound)
    assert chat.file("a.txt") == "unrecorded"


def test_the_user_and_the_model_are_told_what_stays_outside(owner, model, replays):
    chat = owner.chat(autonomy="auto")
    model.say(Reply(Call("create_calendar_event", **MEETING)), Reply("Booked."))
    if chat.ask("Book a calendar meeting")["status"] == "waiting":
        chat.answer("allow")
    Push.objects.create(context=chat.context, branch="fix", commit="0" * 40)

    assert preview(chat, "Book a calendar meeting")["stays"] == [
        "The push to the branch fix.",
        "What this did outside the workspace: create_calendar_event <Review>",
    ]
    rewound = rewind(chat, "Book a calendar meeting", text="Book it later")
    told = model.requests[-1].text
    assert [each in told for each in ("branch fix", "2099-03-22", "<Review>")] == [1, 1, 0]
    rewind(chat, "Book it later", text="Or sooner")
    assert model.requests[-1].text.count("2099-03-22") == 1

    restore(chat, rewound)
    chat.ask("Go on")
    assert "has rewound" not in model.requests[-1].text
    assert replays(chat)


def test_resume_does_not_book_a_rewound_meeting_again(propose, replays):
    books = exact("b", "create_calendar_event", after=["a"], **MEETING)
    plan = propose(shell("a", "cat go"), books)
    chat = plan.chat
    assert plan.press("execute") == "failed"
    chat.call("PUT", "/files/go", b"")
    chat.ask("Why?")
    assert plan.press("resume") == "completed"

    rewind(chat, "Why?")

    assert (plan.press("resume"), Event.objects.count()) == ("completed", 1)
    assert replays(chat)


def test_a_refusal_leaves_a_waiting_run_waiting(two_turns, model):
    chat = two_turns
    model.say(Reply(Call("ask_user", question="Which?")))
    chat.ask("Ask me")

    for path in ("absent.txt", "a.txt"):
        body = {"message_id": id_of(chat, "First"), "text": "See", "attachments": [path]}
        assert path in chat.call("POST", "/rewind", body).json()["error"]

    assert chat.settle()["status"] == "waiting"


def test_an_undo_since_the_message_is_taken_back(two_turns):
    chat = two_turns
    for action in ("undo", "undo", "redo", "undo"):
        ok(chat.call("POST", f"/{action}"))
    rewound = rewind(chat, "Wrong-turn")
    assert chat.file("a.txt") == "1"
    assert chat.call("POST", "/redo").status_code == 409

    restore(chat, rewound)
    assert chat.file("a.txt") is None
    ok(chat.call("POST", "/redo"))
    assert chat.file("a.txt") == "1"


def test_a_rewound_plan_cannot_run_and_the_one_it_replaced_can(
    propose, model, owner, stranger, replays
):
    first = propose(exact("a", "create_file", path="a.txt", content="1"))
    chat = first.chat
    team.get_approved(first, stranger)
    model.say(Reply(plan_call(exact("a", "create_file", path="a.txt", content="2"))))
    first.press("refine", feedback="Make it two")
    second = chat.plan()
    assert [item["plan_id"] for item in inbox(stranger)] == [second.id]

    rewound = rewind(chat, "Make it two")
    assert "rewound" in second.post("execute").json()["error"]
    assert [item["plan_id"] for item in inbox(stranger)] == [first.id]
    assert (first.state()["status"], first.post("execute").status_code) == ("proposed", 409)
    assert stranger.browser.get(f"/plans/{second.id}/review/").status_code == 200

    restore(chat, rewound)
    assert [first.state()["status"], second.state()["status"]] == ["superseded", "proposed"]
    model.say(Reply(plan_call(exact("a", "create_file", path="a.txt", content="3"))))
    rewind(chat, "Make it two", text="Make it three")
    assert chat.plan().state()["version"] == 2
    team.act(stranger, chat.plan(), "approve")
    assert (chat.plan().press("execute"), chat.file("a.txt")) == ("completed", "3")
    assert owner.browser.get("/plans/").status_code == 200
    assert replays(chat)


def test_a_plan_that_ran_after_the_message_is_proposed_again(propose, replays):
    plan = propose(shell("count", "echo x >> a.txt"))
    chat = plan.chat
    chat.ask("Is it safe?")
    plan.press("execute")

    rewound = rewind(chat, "Is it safe?")
    assert (chat.file("a.txt"), chat.state()["role"]) == (None, "planner")
    assert "Superseded" in chat.page()
    assert (chat.plan().press("execute"), chat.file("a.txt")) == ("completed", "x\n")

    restore(chat, rewound)
    assert [(each.id, each.state()["status"]) for each in chat.plans()] == [(plan.id, "completed")]
    assert chat.file("a.txt") == "x\n"
    assert replays(chat)


def test_a_plan_that_was_resumed_after_the_message_can_be_resumed_again(propose, replays):
    plan = propose(shell("a", "echo x >> a.txt"), shell("b", "cat go >> a.txt", ["a"]))
    chat = plan.chat
    assert plan.press("execute") == "failed"
    chat.call("PUT", "/files/go", b"y\n")
    chat.ask("Why?")
    assert plan.press("resume") == "completed"

    rewound = rewind(chat, "Why?")
    assert (chat.file("a.txt"), plan.steps()) == ("x\n", {"a": "completed", "b": "pending"})
    assert (plan.press("resume"), chat.file("a.txt")) == ("completed", "x\ny\n")
    restore(chat, rewound)
    assert (plan.state()["status"], chat.file("a.txt")) == ("completed", "x\ny\n")
    assert replays(chat)


def test_an_edited_plan_that_is_proposed_again_keeps_only_the_work_that_stands(propose, replays):
    first = shell("a", "echo x >> a.txt")
    plan = propose(first, shell("b", "false", ["a"]))
    chat = plan.chat
    plan.press("execute")
    chat.ask("Why?")
    plan.post("edit", steps=[first, shell("b", "echo y >> a.txt", ["a"])])
    chat.ask("Is it right now?")
    chat.plan().press("execute")

    rewind(chat, "Is it right now?")
    assert (chat.plan().press("execute"), chat.file("a.txt")) == ("completed", "x\ny\n")
    rewind(chat, "Why?")
    assert (plan.press("resume"), chat.file("a.txt")) == ("failed", "x\n")
    assert replays(chat)


def test_a_correction_made_since_the_message_is_taken_back(propose, model):
    plan = propose(delegated("a", "list_dir", check="false"))
    chat, correct = plan.chat, Call("propose_correction", reason="Wrong.", check="true")
    model.when("Task-a", Reply("FAILED: no."), Reply(correct), Reply("Done."))
    assert plan.press("execute") == "failed"
    chat.ask("Why?")
    plan.press("resume")
    chat.answer("allow")

    rewound = rewind(chat, "Why?")
    assert (plan.state()["status"], Step.objects.get().spec.check) == ("stopped", "false")
    restore(chat, rewound)
    assert (plan.state()["status"], Step.objects.get().spec.check) == ("completed", "true")


def test_a_plan_is_proposed_again_without_the_corrections_of_its_run(propose, model):
    plan = propose(delegated("a", "list_dir", check="false"))
    chat, correct = plan.chat, Call("propose_correction", reason="Wrong.", check="true")
    model.when("Task-a", Reply(correct), Reply("Done."))
    chat.ask("Is it safe?")
    plan.press("execute")
    chat.answer("allow")

    rewound = rewind(chat, "Is it safe?")
    assert Step.objects.get(plan=chat.plan().id).spec.check == "false"
    restore(chat, rewound)
    assert Step.objects.get(plan=plan.id).spec.check == "true"


def test_a_step_accepted_since_the_message_has_failed_again(propose, replays):
    plan = propose(shell("a", "echo x >> a.txt") | {"check": "false"})
    chat = plan.chat
    plan.press("execute")
    chat.ask("Why?")
    plan.press("accept-step", step_id="a")

    rewind(chat, "Why?")

    assert plan.steps() == {"a": "failed"}
    assert (plan.press("accept-step", step_id="a"), chat.file("a.txt")) == ("completed", "x\n")
    assert replays(chat)


def test_a_waiting_run_is_stopped_and_an_answer_goes_with_its_question(chat, model, owner, replays):
    asks = [Reply(Call("ask_user", question=text)) for text in ("Which colour?", "How dark?")]
    model.say(*asks)
    chat.ask("Paint it")
    assert chat.ask("Red")["status"] == "waiting"
    form = owner.browser.get(f"{chat.url}messages/{id_of(chat, 'Red')}/edit/").text
    assert "&gt; Which colour?\n\nRed" in form

    rewind(chat, "Red", text="Blue")

    assert (inbox(owner), said(chat)) == ([], ["Paint it", "Blue"])
    assert chat.state()["outcome"] == "completed"
    assert "Red" not in json.dumps(model.requests[-1].body["messages"])
    assert replays(chat)


def test_an_answer_within_a_plan_takes_back_the_whole_run(propose, model, replays):
    plan = propose(shell("a", "echo x > a.txt"), delegated("b", "list_dir", after=["a"]))
    chat = plan.chat
    model.when("Task-b", Reply(Call("ask_user", question="Which?")), Reply("Fine."))
    plan.press("execute")
    chat.ask("That one")

    rewind(chat, "That one")

    assert (chat.file("a.txt"), chat.plan().state()["status"]) == (None, "proposed")
    assert chat.ask("Hm")["outcome"] == "completed"
    assert replays(chat)


def test_a_message_typed_during_a_run_keeps_the_work_before_it(chat, model, replays):
    slow = Call("execute_command", command="echo 1 > a.txt; until test -e go; do sleep .05; done")
    model.say(Reply(slow), Reply(Call("delete_file", path="a.txt")), HttpError(400, "x", "No"))
    chat.send("Start")
    eventually(lambda: chat.file("a.txt"), "the command")
    chat.send("Delete it")
    refused = chat.call("POST", "/rewind", {"message_id": id_of(chat, "Start")})
    assert (refused.status_code, "stop it first" in refused.json()["error"]) == (409, True)
    chat.call("PUT", "/files/go", b"")
    assert chat.settle()["outcome"] == "failed"

    rewind(chat, "Delete it")

    assert (chat.file("a.txt"), chat.call("POST", "/retry").status_code) == ("1\n", 409)
    assert chat.ask("Keep it")["outcome"] == "completed"
    assert replays(chat)


def test_changing_the_files_ends_an_approval(chat, model, stranger):
    model.say(Reply(plan_call(exact("a", "list_dir"))))
    chat.call("PUT", "/role", {"role": "planner"})
    chat.ask("Plan it")
    chat.call("PUT", "/role", {"role": "actor"})
    write(chat, model, "Meanwhile", "1")
    team.get_approved(plan := chat.plan(), stranger)
    assert "approvals end" in preview(chat, "Meanwhile")["also"][0]

    rewind(chat, "Meanwhile")

    assert plan.post("execute").status_code == 409


def test_a_crash_before_the_commit_leaves_all_as_it_was(two_turns, monkeypatch):
    chat = two_turns

    def die(context):
        raise SystemExit

    monkeypatch.setattr(rows, "refresh", die)
    with pytest.raises(SystemExit):
        rewind(chat, "Wrong-turn")
    assert chat.file("a.txt") == "1"

    undoing.recover()

    assert (said(chat), chat.file("a.txt")) == (["First", "Wrong-turn"], "2")
    assert "A rewind or restore was interrupted" in chat.notices()[-1]


def test_refusals(two_turns, owner, stranger):
    chat, own = two_turns, id_of(two_turns, "Wrong-turn")
    elsewhere = owner.chat()
    elsewhere.ask("Other")

    def status(message_id, by=owner, **body):
        return by.call(
            "POST", f"{chat.path}/rewind", {"message_id": message_id, **body}
        ).status_code

    assert status(own, by=stranger) == status(id_of(elsewhere, "Other")) == status(10**30) == 404
    assert status(chat.messages()[0]["id"]) == status("x") == status(own, text=" ") == 400
    assert status(own, revision=1) == 409
    rewound = rewind(chat, "Wrong-turn")
    assert status(own) == 409
    assert stranger.call("POST", f"{chat.path}/rewinds/{rewound}/restore").status_code == 404
    assert stranger.browser.get(f"{chat.url}rewinds/{rewound}/").status_code == 404
    assert Message.objects.filter(pk=own).exists()


def test_a_stale_form_comes_back_with_what_was_typed(two_turns, owner):
    url = f"{two_turns.url}messages/{id_of(two_turns, 'First')}/edit/"

    form = owner.press(url, text="<b>Mine</b>", revision=1).text

    assert "moved on" in form
    assert "&lt;b&gt;Mine&lt;/b&gt;</textarea>" in form
    assert said(two_turns) == ["First", "Wrong-turn"]
