"""Pictures and PDFs that the model service can't take are left out, and the others are kept."""

import json

import pytest

from apps.metrics import rebuilding
from apps.runs.models import ModelCall
from tests.support import Call, HttpError, Reply

from .steps import data_of, outcomes, pdf, picture, replays, seen


@pytest.mark.parametrize("names_paths", [True, False])
@pytest.mark.parametrize("through_a_tool", [True, False])
def test_only_the_rejected_picture_is_left_out(owner, model, names_paths, through_a_tool):
    files = {"bad.png": picture("red"), "good.png": picture("blue")}
    model.quirks.is_unreadable = lambda block: data_of(block) == files["bad.png"]
    model.quirks.names_paths = names_paths
    chat = owner.chat(files)
    if through_a_tool:
        model.say(Reply(*(Call("read_file", path=name) for name in files)))

    state = chat.ask("Look.", attachments=[] if through_a_tool else list(files))

    assert (state["outcome"], seen(model)) == ("completed", [files["good.png"]])
    [notice] = chat.notices()
    assert all("without seeing bad.png." in text for text in (notice, chat.page()))
    assert (outcomes(chat, "And?"), seen(model)) == (["completed"], [files["good.png"]])
    assert replays(chat)


def test_an_earlier_picture_goes_with_the_thinking_that_is_signed_over_it(owner, model, runner):
    chat = owner.chat({"a.png": picture()})
    chat.ask("Hello.")
    chat.ask("Look.", attachments=["a.png"])
    model.quirks.is_unreadable = lambda _: True
    assert outcomes(chat, "One.") == ["completed"]
    runner.restart()
    assert (outcomes(chat, "Two."), seen(model)) == (["completed"], [])
    rebuilt = [rebuilding.body(call) for call in ModelCall.objects.filter(error="").order_by("id")]
    assert rebuilt == [request.body for request in model.requests]


@pytest.mark.parametrize("limit", ["bytes", "pages", "window"])
def test_the_oldest_pdf_makes_room_for_the_newest(owner, model, settings, limit):
    files = {"old.pdf": pdf(60), "new.pdf": pdf(50)}
    settings.AGENTCHAT_CONTEXT_WINDOW = 400_000 if limit == "window" else 1_000_000
    chat = owner.chat(files)
    chat.ask("Read.", attachments=["old.pdf"])
    if limit == "bytes":
        model.quirks.max_bytes = len(json.dumps(model.requests[-1].body)) + 3000
    model.quirks.max_pages = 600 if limit == "bytes" else 100

    assert chat.ask("Read.", attachments=["new.pdf"])["outcome"] == "completed"

    assert seen(model) == [files["new.pdf"]]
    assert "old.pdf" in chat.notices()[0]
    assert len(model.turned_down) == (limit != "window")
    assert replays(chat)


def test_a_large_window_takes_six_hundred_pages(owner, model):
    chat = owner.chat({"book.pdf": (book := pdf(600))})
    chat.ask("Hello.")
    assert chat.ask("Read.", attachments=["book.pdf"])["outcome"] == "completed"
    assert (seen(model), chat.notices()) == ([book], [])


def test_pages_fill_the_window_and_an_unread_pdf_outlives_the_summary(owner, model, settings):
    settings.AGENTCHAT_CONTEXT_WINDOW = 100_000
    chat = owner.chat({"a.pdf": (document := pdf(20))})
    chat.ask("word " * 15_000)
    model.say(Reply(Call("read_file", path="a.pdf")), Reply("A summary."))
    assert chat.ask("What is in it?")["outcome"] == "completed"
    assert (chat.notices(), seen(model)) == (["A summary."], [document])
    assert replays(chat)


def test_vllm_gets_no_pdf_and_no_more_max_tokens_than_fit(owner, model):
    model.quirks.server, model.window = "vllm", 32_768
    chat = owner.chat({"a.pdf": pdf(1), "a.png": picture()})
    assert chat.ask("Look.", attachments=["a.pdf", "a.png"])["outcome"] == "completed"
    assert (seen(model), len(chat.notices())) == ([picture()], 1)
    assert outcomes(chat, "And?") == ["completed"]
    assert len(model.turned_down) == 2


@pytest.mark.parametrize("is_the_cause", [True, False])
def test_a_pdf_is_left_out_if_it_causes_every_500(owner, model, settings, is_the_cause):
    settings.AGENTCHAT_RETRIES = 0
    down = HttpError(500, "api_error", "Internal server error")
    model.otherwise = lambda r: Reply("Fine.") if is_the_cause and not r.media else down
    chat = owner.chat({"a.pdf": pdf(1)})
    assert chat.ask("Read.", attachments=["a.pdf"])["outcome"] == "failed"

    assert outcomes(chat, "Again.") == ["completed" if is_the_cause else "failed"]

    model.otherwise = lambda _: Reply("Fine.")
    chat.ask("And now?")
    assert len(seen(model)) == (not is_the_cause)
    assert replays(chat)


def test_a_planner_reads_a_picture_and_has_a_plan_written(owner, model):
    chat = owner.chat({"a.png": picture()}, role="planner")
    plan = {"goal": "Paint", "steps": [{"action": "Make it red", "tools": ["read_file"]}]}
    model.say(
        Reply(Call("read_file", path="a.png")),
        Reply(Call("agent_create_plan", goal="Paint")),
        Reply(json.dumps(plan)),
    )
    chat.ask("Plan to match the picture.")
    assert chat.context.plans.get().status == "proposed"
    assert "a.png is a picture" in model.requests[-1].text
    assert replays(chat)
