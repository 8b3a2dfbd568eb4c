"""Sub-agents, costs and the ends of runs, without a browser."""

from datetime import timedelta

from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.contexts.models import Message
from apps.runs.models import ModelCall, Run
from apps.web.chat import spending
from tests.support import Call, HttpError, Reply
from tests.support.plans import delegated, exact

from .test_cards import update


def task(name, **fields):
    return Call("task", description=name, prompt=f"Task-{name}", **fields)


def test_a_transcript_has_the_prompt_the_calls_and_the_failure(owner, stranger, model):
    chat = owner.chat({"a.txt": b"<b>inside</b>"})
    model.say(Reply(task("a", agent="explore")))
    read = Reply("It is short.", Call("read_file", path="a.txt"))
    model.when("Task-a", read, HttpError(400, "invalid_request_error", "Broken"))
    chat.ask("Go.")
    path = f"agents/{chat.context.children.get().pk}/"

    page = owner.browser.get(chat.url + path).text

    told = ["1 of 10 model calls", "Task-a", "It is short.", "&lt;b&gt;inside", "Broken"]
    assert sorted(told, key=page.index) == told
    assert stranger.browser.get(stranger.chat().url + path).status_code == 404


def test_only_a_plans_agent_steps_are_sub_agents(propose):
    plan = propose(delegated("a"), exact("b", "list_dir"))
    plan.press("execute")

    page = plan.chat.page()

    assert page.count("/agents/") == 1
    assert "Step 1: Task-a" in page


def test_many_sub_agents_take_no_more_queries_than_one(owner, model):
    def queries(count):
        chat = owner.chat()
        model.say(Reply("Let me delegate.", *(task(str(n)) for n in range(count))))
        chat.ask("Go.")
        with CaptureQueriesContext(connection) as captured:
            assert update(chat, 0).count("1 of 50 model calls") == count
        assert "model calls" not in update(chat, chat.context.revision)
        return len(captured)

    assert queries(3) == queries(1)


def test_the_limit_ends_in_one_warning_and_no_completion_line(chat, model, settings):
    settings.AGENTCHAT_MAX_ITERATIONS = 2
    model.say(Reply(Call("list_dir")), Reply("Half of it."))
    chat.ask("Go.")

    page = chat.page()

    assert page.count("limit of 2 model calls") == 1
    assert ("Continue" in page, "Done in" in page) == (True, False)


def test_waiting_for_an_answer_is_not_work(chat, model):
    model.say(Reply(Call("ask_user", question="Why?")))
    chat.ask("Go.")
    earlier = chat.context.runs.get().created_at - timedelta(hours=1)
    Run.objects.update(created_at=earlier)
    Message.objects.update(created_at=earlier)
    chat.answer("Because.")

    done = spending.completion(chat.context.runs.get())

    assert done.worked < timedelta(hours=1) <= done.waited
    assert "waiting for you" in chat.page()


def test_a_cost_is_never_passed_off_as_whole(chat, model):
    model.say(Reply(Call("list_dir")), Reply("Empty."))
    chat.ask("Go.")
    calls = ModelCall.objects.all()
    calls.update(cost_usd="0.19")
    assert spending.cost(calls) == "$0.38"

    calls.filter(pk=calls.first().pk).update(cost_usd=None)
    assert spending.cost(calls) == "over $0.19"

    calls.update(cost_usd=None)
    assert spending.cost(calls).endswith(" tokens")
