"""To-dos, sub-agents, the window's meter and summaries."""

import re

from playwright.sync_api import expect

from tests.support import Call, Reply

from .pages import button, problem
from .probes import Unhurried, barriers, barriers_in_every_look, markup


def todos(*statuses):
    phases = zip(("Survey", "Fix", "Verify"), statuses, strict=True)
    return Call("todo_write", todos=[{"content": c, "status": status} for c, status in phases])


def test_sub_agents_and_to_dos_are_live_and_open_a_transcript(conversation, model):
    tasks = [
        Call("task", description=n, prompt=f"Task-{n}", agent="explore") for n in ("Codes", "Docs")
    ]
    model.say(
        Reply("Let me check both.", todos("in_progress", "pending", "pending"), *tasks),
        Reply(todos("completed", "in_progress", "pending")),
        Reply("Both agree."),
    )
    model.when("Task-Codes", Reply(Call("ask_user", question="Which codes?")), Reply("Soft ones."))
    model.when("Task-Docs", Reply(Call("list_dir")), slow := Unhurried("None at all. " * 999))
    page, panel = conversation.page, conversation.activity
    codes, docs = (panel.locator(".subagent", has_text=name) for name in ("Codes", "Docs"))

    conversation.send("Survey it")

    expect(codes).to_contain_text("Waiting for you")
    expect(docs).to_contain_text(re.compile(r"Running 0:\d\d\s+explore\s+1 of 10 model calls"))
    expect(conversation.calls.filter(has_text="list_dir")).to_contain_text("Docs")
    expect(panel).to_contain_text("0 of 3 done")
    assert barriers_in_every_look(page) == []
    slow.finish()
    conversation.send("Soft")
    expect(page.locator("#completion")).to_contain_text(
        re.compile(r"Done in .* waiting for you · \$")
    )
    expect(panel).to_contain_text("1 of 3 done")
    fresh = conversation.in_new_tab().page
    assert markup(page) == markup(fresh)
    assert page.locator("#usage").inner_text() == fresh.locator("#usage").inner_text()

    codes.get_by_role("link").click()
    expect(page.locator(".prose")).to_have_text(["Task-Codes", "Soft ones."])
    assert barriers(page) == []


def test_a_summary_by_hand(conversation, model, window):
    window.allow_status(409)
    model.say(Reply("Hello."), Reply("They said hello."))
    page, usage = conversation.page, conversation.page.locator("#usage")
    expect(usage).to_be_hidden()
    conversation.open_menu()
    button(page, "Summarise the conversation").click()
    expect(problem(page)).to_have_text("There is nothing new to summarise yet.")
    page.keyboard.press("Escape")

    conversation.ask("Hi")
    expect(usage).to_have_text(re.compile(r"Context\s+1%\s+Cost \$0\.\d+"))
    conversation.open_menu()
    button(page, "Summarise the conversation").click()

    conversation.thread.get_by_text("Summarised up to here").click()
    expect(conversation.thread.get_by_text("They said hello.")).to_be_visible()
    expect(page.locator("#completion")).to_contain_text("Summarised in")
