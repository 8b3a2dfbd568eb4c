"""No answer of the model service ends a conversation for good."""

import base64
import io
import json

import pytest
from PIL import Image
from pypdf import PdfWriter

from apps.metrics import rebuilding
from apps.runs.models import ModelCall
from tests.replays.commands import MATCHES, run
from tests.support import Call, HttpError, Reply, Update
from tests.support.plans import delegated

BAD = "xyzzy"


def picture(colour="red"):
    Image.new("RGB", (8, 8), colour).save(data := io.BytesIO(), "PNG")
    return data.getvalue()


def pdf(pages):
    writer = PdfWriter()
    for _ in range(pages):
        writer.add_blank_page(100, 100)
    writer.write(data := io.BytesIO())
    return data.getvalue()


def data_of(block):
    return base64.b64decode(block["source"]["data"])


def seen(model):
    return list(map(data_of, model.requests[-1].media.values()))


def outcomes(chat, *texts):
    return [chat.ask(text)["outcome"] for text in texts]


def summarise(chat):
    assert chat.call("POST", "/compact").status_code == 202
    return chat.settle()["outcome"]


def replays(chat):
    return run("replay", chat.id, "--check") == MATCHES


def test_a_refused_message_stays_out_after_a_restart_and_a_summary(chat, model, runner):
    model.quirks.refuses = BAD
    assert outcomes(chat, "My name is Ada.", f"Say {BAD}.") == ["completed", "refused"]
    assert "Your last message is left out" in chat.notices()[-1]
    runner.restart()

    assert [*outcomes(chat, "Hello."), summarise(chat), *outcomes(chat, "Hi.")] == ["completed"] * 3

    assert len(model.turned_down) == 1
    assert "My name is Ada." in model.requests[-1].text
    assert replays(chat)


def test_refused_results_are_left_out_but_not_the_request(owner, model):
    model.quirks.refuses = BAD
    chat = owner.chat({"a.txt": BAD.encode()})
    model.say(Reply(Call("read_file", path="a.txt")))

    assert outcomes(chat, "What is in a.txt?", "Skip it.") == ["refused", "completed"]

    assert "What is in a.txt?" in model.requests[-1].text
    assert "left out" in model.requests[-1].results[0]["text"]


def test_a_refused_answer_to_a_question_does_not_return_with_a_summary(chat, model):
    model.quirks.refuses = BAD
    model.say(Reply(Call("ask_user", question="Which word?")))
    chat.ask("Start.")
    assert chat.answer(BAD)["outcome"] == "refused"
    assert [summarise(chat), *outcomes(chat, "Hello.")] == ["completed"] * 2
    assert len(model.turned_down) == 1


@pytest.mark.parametrize(("quirk", "first"), [("refuses", "refused"), ("rejects", "failed")])
def test_a_cause_further_back_is_found_at_the_next_message(chat, model, quirk, first):
    outcomes(chat, "My name is Ada.", "One.", f"Say {BAD}.", "Two.", "Three.")
    setattr(model.quirks, quirk, BAD)

    assert outcomes(chat, "Four.", "Five.", "Six.") == [first, "completed", "completed"]

    assert all(kept in model.requests[-1].text for kept in ("Ada", "Five.", "Role: actor"))
    assert all(kept in model.requests[-1].text for kept in ("One.", "Two.", "Three."))
    assert "one earlier message of yours" in chat.notices()[-1]
    assert replays(chat)


def test_a_cause_long_ago_costs_none_of_the_recent_exchanges(chat, model):
    later = [f"Note {number}." for number in range(10)]
    outcomes(chat, f"Say {BAD}.", "Hello.", *later)
    model.quirks.refuses = BAD
    assert outcomes(chat, "One.", "Two.") == ["refused", "completed"]
    assert all(kept in model.requests[-1].text for kept in later)


def test_a_refusal_by_chance_costs_none_of_the_past(chat, model):
    chat.ask("My name is Ada.")
    model.say(Reply(stop="refusal"), Reply(stop="refusal"))
    assert outcomes(chat, "One.", "Two.") == ["refused", "completed"]
    assert "My name is Ada." in model.requests[-1].text


@pytest.mark.parametrize("quirk", ["refuses", "rejects"])
def test_a_cause_in_a_summary_is_found_and_stays_out_of_the_next(chat, model, quirk):
    chat.ask(f"Say {BAD}.")
    summarise(chat)
    setattr(model.quirks, quirk, BAD)
    assert outcomes(chat, "One.", "Two.")[-1] == "completed"
    before = len(model.turned_down)
    assert [summarise(chat), *outcomes(chat, "Three.")] == ["completed"] * 2
    assert len(model.turned_down) == before


def test_two_refused_messages_in_a_row_cost_none_of_the_past(chat, model):
    model.quirks.refuses = BAD
    said = outcomes(chat, "My name is Ada.", BAD, f"Please, {BAD}.", "Hello.")
    assert said == ["completed", "refused", "refused", "completed"]
    assert "My name is Ada." in model.requests[-1].text


def test_a_rejected_message_is_left_out_at_the_next(chat, model):
    model.quirks.rejects = BAD
    assert outcomes(chat, "My name is Ada.", BAD, "Hello.") == ["completed", "failed", "completed"]
    assert "My name is Ada." in model.requests[-1].text


def test_a_rejection_that_is_not_about_the_history_costs_none_of_it(owner, model):
    chat = owner.chat({"a.png": picture()})
    chat.ask("Look.", attachments=["a.png"])
    model.quirks.rejects = "agentchat"
    assert outcomes(chat, "One.", "Two.") == ["failed", "failed"]
    model.quirks.rejects = ""

    chat.call("POST", "/retry")

    assert chat.settle()["outcome"] == "completed"
    assert all(kept in model.requests[-1].text for kept in ("Look.", "One.", "Two."))
    assert seen(model) == [picture()]


@pytest.mark.parametrize("quirk", ["refuses", "rejects"])
def test_a_summary_goes_without_what_the_service_refuses(chat, model, quirk):
    outcomes(chat, "My name is Ada.", f"Say {BAD}.")
    setattr(model.quirks, quirk, BAD)
    assert [summarise(chat), *outcomes(chat, "Hello.")] == ["completed"] * 2
    assert "My name is Ada." in model.requests[-1].text
    assert replays(chat)


def test_work_goes_on_when_every_summary_is_refused(chat, model):
    chat.ask("My name is Ada.")
    model.otherwise = lambda r: Reply("Fine.") if r.may_use_tools else Reply(stop="refusal")
    model.say(HttpError(400, "invalid_request_error", "prompt is too long"))
    assert chat.ask("Hello.")["outcome"] == "completed"
    assert "no summary" in chat.notices()[-1]
    assert "My name is Ada." in model.requests[-1].text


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


def test_an_overflow_that_names_no_window_is_summarised(chat, model):
    chat.ask("Hello.")
    model.say(Reply("word " * 30_000))
    chat.ask("Write a lot.")
    model.quirks.server, model.window = "bedrock", 20_000
    assert outcomes(chat, "Thanks.") == ["completed"]


def test_a_long_conversations_summary_is_read_from_the_cache(chat, model):
    chat.ask("word " * 30_000)
    assert summarise(chat) == "completed"
    call = ModelCall.objects.get(phase="compaction")
    assert (call.cache_read_tokens > 60_000, call.cache_write_tokens) == (True, 0)
    assert rebuilding.body(call) == model.requests[-1].body


def test_a_call_in_place_of_a_summary_is_not_run(chat, model):
    chat.ask("word " * 30_000)
    model.say(Reply("Next.", Call("create_file", path="a", content="x")), Reply("A summary."))
    summarise(chat)
    assert (chat.notices(), chat.file("a")) == (["A summary."], None)


def test_a_progress_update_is_shown_and_filtered_like_text(chat, model, settings):
    settings.AGENTCHAT_MODEL = "claude-fable-5-2"
    update = Update("The port is 8080. Let me check the folder.")
    model.say(Reply(update, Call("list_dir")), Reply("It is empty."))
    assert chat.ask("What is there?")["outcome"] == "completed"
    assert chat.shown() == ["The port is 8080.", "It is empty."]
    assert replays(chat)


def test_the_models_settings_reach_the_service(chat, model, settings):
    model.quirks.workspace_id = "wrkspc_1"
    assert outcomes(chat, "Hello.") == ["failed"]
    assert "ANTHROPIC_WORKSPACE_ID" in chat.notices()[0]
    settings.ANTHROPIC_WORKSPACE_ID, settings.AGENTCHAT_MAX_OUTPUT_TOKENS = "wrkspc_1", 5000

    assert outcomes(chat, "Hello.") == ["completed"]

    body = model.requests[-1].body
    assert (body["max_tokens"], body["output_config"]) == (5000, {"effort": "high"})
    assert ModelCall.objects.latest("id").request_id.startswith("req_")


def test_a_passing_rejection_costs_neither_a_picture_nor_a_message(owner, model):
    hiccup = HttpError(400, "invalid_request_error", "Upstream error")
    chat = owner.chat({"a.png": picture()})
    model.say(hiccup, hiccup)
    assert outcomes(chat, "One.", "Two.") == ["failed", "completed"]
    assert "One." in model.requests[-1].text
    model.say(hiccup)
    assert chat.ask("Look.", attachments=["a.png"])["outcome"] == "completed"
    assert seen(model) == [picture()]
    assert replays(chat)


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


@pytest.mark.parametrize("quirk", ["refuses", "rejects"])
def test_a_resumed_step_keeps_its_brief_and_loses_what_was_turned_down(propose, model, quirk):
    setattr(model.quirks, quirk, BAD)
    plan = propose(delegated("a", "read_file"), files={"a.txt": BAD.encode()})
    model.say(Reply(Call("read_file", path="a.txt")))
    assert plan.press("execute") == "failed"

    assert plan.press("resume") == "completed"
    assert all("Task-a" in request.text for request in model.requests[1:])
    assert replays(plan.chat)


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
