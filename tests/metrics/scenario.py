"""Two conversations, which between them make every kind of model call and every fate of a plan."""

import json
from decimal import Decimal

from tests.support import Call, HttpError, Reply
from tests.support.plans import delegated, exact, plan_call

MARKUP = '<img src=x hx-post="/pwned">'
READ = exact("read", "read_file", path="notes.txt") | {"estimated_time": "about 1-2 min"}
WRITE = exact("write", "create_file", ["read"], path="{{PLACEHOLDER_name}}", content=MARKUP)
REVIEW = delegated("review", "read_file", after=["read"], rationale=MARKUP)
BROKEN = exact("broken", "read_file", ["review"], path="missing.txt") | {"action": MARKUP}


def play(owner, model, settings):
    settings.AGENTIC_CHAT_ENABLE_PLAN_SYNTHESIS_LLM = True
    settings.AGENTCHAT_FAST_MODEL = "claude-with-no-price"
    settings.AGENTCHAT_PRICES = {settings.AGENTCHAT_MODEL: (Decimal(1000), Decimal(0))}
    _refine_execute_and_resume(owner.chat({"notes.txt": b"x"}, role="planner", title=MARKUP), model)
    _delegate_summarise_and_wait(owner.chat(title="Long task"), model, settings)


def _refine_execute_and_resume(chat, model):
    model.say(Reply(plan_call(READ)))
    chat.ask(f"Work it out. {MARKUP}")
    model.say(Reply(plan_call(READ, WRITE, REVIEW, BROKEN, goal=f"Tidy {MARKUP}", risks=[MARKUP])))
    chat.plan().press("refine", feedback=f"Do more {MARKUP}")
    model.when("Task-review", Reply(Call("read_file", path="notes.txt")), Reply(MARKUP))
    assert chat.plan().press("execute", values={"name": "filled-in.txt"}) == "failed"
    assert chat.plan().press("resume") == "failed"


def _delegate_summarise_and_wait(chat, model, settings):
    task = Call("task", description="Look", prompt="Task-look", agent="explore")
    model.say(HttpError(529, "overloaded_error", "Overloaded"), Reply(task), Reply("Seen."))
    chat.ask("What is here?")
    assert chat.call("POST", "/compact").status_code == 202
    chat.settle()
    settings.AGENTCHAT_MAX_ITERATIONS = 1
    chat.ask("What else?")
    settings.AGENTCHAT_MAX_ITERATIONS = 0
    written = json.dumps({"steps": [exact("a", "create_file", path="a.txt", content="x")]})
    model.say(Reply(Call("agent_create_plan", goal="Left alone")), Reply(written))
    chat.ask("Make a plan first, step by step.")
    model.say(Reply(Call("ask_user", question=MARKUP)))
    assert chat.ask("Any doubts?")["questions"]
