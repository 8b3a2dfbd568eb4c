"""How overflows, the cache, progress updates and settings fare with the model service."""

from apps.metrics import rebuilding
from apps.runs.models import ModelCall
from tests.support import Call, Reply, Update

from .steps import outcomes, replays, summarise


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
