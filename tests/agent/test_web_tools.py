"""Web search and fetch: who has them, what is sent back, what is shown and what it costs."""

from dataclasses import replace
from decimal import Decimal

import pytest

from apps import llm
from apps.agent.model import budgets
from apps.agent.prompt.history import History
from apps.agent.rights import Rights
from apps.audit.models import Record
from apps.contexts.models import Message
from apps.installation import web_tools
from apps.llm import web
from apps.metrics import rebuilding
from apps.profiles.models import Profile
from apps.runs.models import ModelCall, Spend, ToolCall
from tests.replays.commands import MATCHES, run
from tests.support import Call, Recorded, Reply, rewinds, team
from tests.support.needs import shared_data
from tests.support.plans import delegated
from tests.support.replies import WebCall, cited
from tests.support.waiting import eventually

BOTH = set(web.NAMES)
URL = "https://docs.example.com/tides"


@pytest.fixture(autouse=True)
def turned_on(runner):
    web_tools.allow(True)


def search():
    return WebCall("web_search", {"query": "tide tables"})


def fetch():
    return WebCall("web_fetch", {"url": URL})


def answer_from_a_search():
    return Reply(call := search(), call.found(URL), cited("High tide is at six.", URL, "Tides"))


def offered(request):
    return {tool["name"]: tool for tool in request.body.get("tools", []) if "type" in tool}


def kinds(request):
    return [block["type"] for *_, block in request.blocks()]


def activity():
    return [(str(call), call.status) for call in ToolCall.objects.all()]


def test_only_an_administrator_switches_them_and_the_history_survives(chat, model, administrator):
    model.say(answer_from_a_search())
    chat.ask("When is high tide?")
    assert chat.person.press("/setup/web/").status_code == 404
    chat.ask("Thanks.")
    assert "Turn web tools on" in administrator.press("/setup/web/").text
    chat.ask("And low tide?")
    assert "Turn web tools off" in administrator.press("/setup/web/", allow="yes").text
    chat.ask("Look again.")

    switches = Record.objects.filter(action=Record.Action.SWITCHED_WEB).order_by("pk")
    assert [record.subject for record in switches] == ["Off", "On"]
    _, on, off, on_again = model.requests
    assert (offered(on).keys(), offered(off), offered(on_again).keys()) == (BOTH, {}, BOTH)
    assert {"thinking", "web_search_tool_result"} <= set(kinds(on))
    assert set(kinds(off)) == {"text"}
    assert "High tide is at six." in off.text
    assert "Use the web" in on.text and "Use the web" not in off.text
    assert "web_search_tool_result" in kinds(on_again)


@pytest.mark.parametrize(
    ("cloud", "types"),
    [
        ("foundry", ["web_search_20260318", "web_fetch_20260318"]),
        ("vertex", ["web_search_20250305"]),
        ("bedrock", []),
    ],
)
def test_a_cloud_is_sent_only_the_tools_that_it_has(chat, settings, cloud, types):
    settings.AGENTCHAT_CLOUD = cloud
    rights = replace(Rights.for_planning(chat.context), allows_web_tools=True)
    assert [tool["type"] for tool in rights.web_tools] == types


def test_a_planner_has_them_and_its_steps_do_not(propose, model):
    plan = propose(delegated("look", "list_dir"))
    plan.post("execute")
    plan.chat.wait()
    planner, step, *_ = model.requests
    assert (offered(planner).keys(), offered(step)) == (BOTH, {})


def test_a_user_who_needs_review_has_none(owner, model):
    team.require_review(owner)
    owner.chat().ask("Hello.")
    assert offered(model.requests[0]) == {}


def test_a_profile_withholds_them_from_its_sub_agents_too(chat, model):
    Profile.objects.create(name="actor", tools="task, web_search")
    model.say(Reply(Call("task", description="Tides", prompt="Find out.")), answer_from_a_search())
    chat.ask("Delegate it.")
    assert [list(offered(request)) for request in model.requests] == [["web_search"]] * 3
    child = chat.context.children.get()
    page = chat.person.browser.get(f"{chat.url}agents/{child.pk}/").text
    assert page.index("tide tables") < page.index("High tide is at six.")


def test_calls_errors_and_sources_are_shown(chat, model):
    refused, read = fetch(), fetch()
    hostile = ["javascript:alert(1)", "https://bank.example@evil.example/", "http://[", "//x.org"]
    model.say(
        Reply(
            *(refused, refused.failed("url_not_allowed"), read, read.fetched("Six.", "<b>T</b>")),
            *(cited("Six. ", url) for url in [URL, *hostile]),
        )
    )
    chat.ask("When?")

    assert activity() == [(f"web_fetch {URL}", "failed"), (f"web_fetch {URL}", "done")]
    assert chat.messages()[0]["citations"] == [{"url": URL, "title": "<b>T</b>"}]
    page = chat.page()
    assert "url_not_allowed" in page and f'href="{URL}"' in page
    assert "<b>T</b>" not in page and "alert(1)" not in page


def test_a_real_search_is_shown_and_priced(chat, model):
    model.say(Recorded(shared_data("recorded") / "web_search_citations.sse"))
    chat.ask("What is the weather?")
    call = ModelCall.objects.get()
    tokens = llm.cost(call.model, llm.Usage(call.input_tokens, call.output_tokens))
    assert call.cost_usd == tokens + Decimal("0.01") == Spend.objects.get().usd
    assert chat.messages()[0]["citations"]
    assert ToolCall.objects.get().subject
    assert chat.ask("Thanks.")["outcome"] == "completed"


def test_a_search_in_a_reply_that_broke_off_is_still_listed_and_paid_for(chat, model):
    model.say(Reply(call := search(), call.found(URL), "High", fault="early_end"))
    chat.ask("When?")
    assert activity() == [("web_search tide tables", "done")]
    assert [call.web_searches for call in ModelCall.objects.order_by("id")] == [1, 0]


def test_a_reservation_covers_every_search_and_page():
    tools = [web.definition(name, [], "") for name in web.NAMES]
    request = llm.Request("claude-sonnet-5-6", "", tools, [], max_tokens=100)
    used_up = llm.Usage(2 * web.MAX_USES * web.RESULT_TOKENS, web_searches=web.MAX_USES)
    assert budgets._most(request) > llm.cost(request.model, used_up)
    assert budgets._most(replace(request, may_use_tools=False)) < Decimal("0.01")


def test_searches_use_up_a_cap(chat, model, settings):
    settings.AGENTCHAT_PRICES = {settings.AGENTCHAT_MODEL: (Decimal(0), Decimal(0))}
    team.limit(chat.person, monthly_cap_usd="0.01")
    model.say(Reply(call := search(), call.found(), Call("list_dir")))
    assert chat.ask("Search.")["outcome"] == "failed"
    assert len(model.requests) == 1


def test_a_fetched_page_counts_once_towards_the_window(chat, model):
    calls = [fetch() for _ in range(3)]
    model.say(Reply(*(p for call in calls for p in (call, call.fetched("tide " * 5000))), "Read."))
    tokens = chat.ask("Read them.")["tokens"]
    assert tokens - model.requests[0].tokens == pytest.approx(30_000, rel=0.1)


def test_a_call_beside_one_of_ours_goes_back_with_only_our_results(owner, model):
    chat = owner.chat({"sub/AGENTS.md": b"Be brief."})  # which would add a note
    model.say(
        Reply(call := fetch(), Call("list_dir", path="sub")), Reply(call.fetched("6"), "Six.")
    )
    chat.ask("Look at both.")
    chat.ask("Thanks.")

    assert kinds(model.requests[1])[-3:] == ["server_tool_use", "tool_use", "tool_result"]
    assert [block["type"] for block in model.requests[1].results] == ["tool_result"]
    assert "server_tool_use" in kinds(model.requests[2])
    assert activity() == [("list_dir sub", "done"), (f"web_fetch {URL}", "done")]
    rebuilt = [rebuilding.body(call)["messages"] for call in ModelCall.objects.order_by("id")]
    assert rebuilt == [request.body["messages"] for request in model.requests]


def test_an_open_call_is_dropped_for_good_when_the_user_speaks_first(chat, model):
    dropped, paused = fetch(), search()
    model.say(Reply(dropped, Call("ask_user", question="Which port?")))
    chat.ask("Look.")
    chat.stop()
    model.say(Reply(paused, stop="pause_turn"), Reply(paused.found(URL), "Six."))
    assert chat.ask("Search instead.")["outcome"] == "completed"

    assert not any(dropped.id in request.text for request in model.requests)
    assert kinds(model.requests[-1])[-1] == "server_tool_use"
    assert activity()[-1] == ("web_search tide tables", "done")


@pytest.mark.parametrize(("beside", "stop"), [([], "pause_turn"), ([Call("list_dir")], None)])
def test_an_open_call_does_not_run_once_they_are_off(chat, model, beside, stop):
    model.say(Reply(search(), *beside, stop=stop, delay=0.3))
    chat.send("Search.")
    eventually(lambda: model.requests)
    web_tools.allow(False)

    assert chat.settle()["outcome"] == "completed"
    assert not offered(model.requests[1])
    assert "server_tool_use" not in kinds(model.requests[1])


def test_leaving_out_a_reply_takes_the_other_half_of_its_call(chat, model):
    model.say(Reply(call := fetch(), Call("list_dir")), Reply(call.fetched("Bad."), "Read."))
    chat.ask("Look.")
    replies = chat.context.messages.exclude(prefix=None)
    assert len(replies) == 2
    for reply in replies:
        history = History()
        history.extend(chat.context.messages.placed())
        history.extend([Message(topic=Message.Topic.LEFT_OUT, left_out={"keys": [str(reply.pk)]})])
        assert call.id not in str(history.turns(reply.prefix))


def test_a_summary_cannot_search_and_may_read_what_was_fetched(chat, model):
    model.say(Reply(call := fetch(), call.fetched("Tides follow the moon."), "Read."))
    chat.ask("Read it.")
    web_tools.allow(False)
    model.say(Reply(), Reply("A summary."))  # the first, empty one leads to a transcript
    chat.call("POST", "/compact")
    chat.wait()

    assert not model.requests[1].may_use_tools
    assert "result: Tides follow the moon." in model.requests[2].text
    assert chat.ask("Go on.")["outcome"] == "completed"


@pytest.mark.slow
def test_rewind_export_and_replay_work_after_they_are_off(chat, model):
    model.say(Reply(call := search(), stop="pause_turn"))
    model.say(Reply(call.found(URL), cited("At six.", URL)))
    tokens = chat.ask("When?")["tokens"]
    model.say(Reply(call := fetch(), Call("list_dir")), Reply(call.fetched("6"), "Six."))
    chat.ask("Check.")
    web_tools.allow(False)
    rewind = rewinds.rewind(chat, "Check.")
    assert "web_fetch" not in chat.page()
    assert "tide tables" in chat.page()
    assert chat.state()["tokens"] == pytest.approx(tokens, rel=0.1)
    rewinds.restore(chat, rewind)
    assert chat.ask("Thanks.")["outcome"] == "completed"

    assert run("replay", chat.id, "--check") == MATCHES
    assert f'"sources": [\n     "{URL}"' in run("export_context", chat.id)[0]
