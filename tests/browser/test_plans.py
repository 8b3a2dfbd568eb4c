"""A plan's card, from the proposal to its end."""

import json

import pytest
from playwright.sync_api import expect

from tests.support import Call, Reply
from tests.support.plans import delegated, exact, plan_call, shell

from .pages import Conversation, button, problem
from .probes import barriers, barriers_in_every_look, markup

MARKUP = "<img src=x onerror=alert(1)><b id=planted hx-post=stop hx-trigger=load>"
LONG = "long" * 60
UNTIL_GO = "until test -f go; do sleep 0.05; done"


def write(id, after=()):
    return exact(id, "create_file", after, path=id, content="text")


@pytest.fixture
def propose(page, product, model):
    def propose(*steps, autonomy="guarded", **fields):
        conversation = Conversation.start(page, product, role="planner", autonomy=autonomy)
        model.say(Reply(plan_call(*steps, **fields)))
        conversation.ask("Work it out")
        return conversation

    return propose


def test_ticked_steps_run_once_whatever_is_clicked(propose, window):
    window.allow_status(409)
    steps = write("a"), write("b", ["a"]), write("c", ["b"]), shell("d", "echo ran >> d")
    conversation = propose(*steps)
    card, stale = conversation.plans, conversation.in_new_tab(live=False)
    a, b, c = (card.get_by_role("checkbox", name=f"Do {id}") for id in "abc")

    a.press("Enter")
    a.uncheck()
    expect(c).not_to_be_checked()
    a.check()
    expect(c).to_be_checked()
    b.uncheck()
    conversation.rename("Renamed")
    expect(c).to_be_disabled()
    button(card, "Execute plan").dblclick()

    expect(card).to_contain_text("Completed, 2 of 2 done")
    expect(conversation.role("Actor")).to_be_checked()
    button(stale.plans, "Execute plan").click()
    expect(problem(stale.plans)).to_contain_text("already been started")
    files = {file.name: file.read_text() for file in conversation.workspace.glob("[!.]*")}
    assert files == {"a": "text", "d": "ran\n"}


def test_refine_retires_the_version_everywhere_and_shows_what_changed(propose, model):
    conversation = propose(write("a"), write("b"))
    page, other = conversation.page, conversation.in_new_tab()
    changed = exact("a", "create_file", path="a", content=f"{MARKUP} {LONG}")
    model.say(Reply("I can't."), Reply(plan_call(changed, write("c"), risks=["Data loss"])))

    for feedback in ("Do the impossible", "Swap b for c"):
        button(page, "Refine").click()
        page.keyboard.insert_text(feedback)
        button(page, "Ask for a new version").click()
        expect(conversation.thread.locator(".typed").last).to_have_text(feedback)
        conversation.settle()

    expect(other.plans).to_have_count(2)
    expect(other.plans.first).to_contain_text("Superseded")
    expect(other.plans.first.get_by_role("button")).to_have_count(0)
    expect(other.plans.first.get_by_text("Do b")).to_be_hidden()
    assert markup(page) == markup(conversation.in_new_tab().page)

    page.get_by_role("link", name="What changed").click()
    expect(page.locator("section .badge")).to_have_text(["Changed", "Added", "Removed"])
    expect(page.get_by_role("main")).to_contain_text("You asked Swap b for c")
    expect(page.locator(".add")).to_contain_text(["Data loss", MARKUP])
    assert barriers_in_every_look(page) == []

    page.get_by_role("link", name="Plans").click()
    assert barriers(page) == []
    page.set_viewport_size({"width": 1440, "height": 400})
    page.get_by_role("link", name="Version 1").first.click()
    expect(conversation.plans.first.locator("header")).to_be_in_viewport()


def test_running_plan_is_live_and_resumes_after_a_stop_and_a_failure(propose, model):
    steps = shell("wait", UNTIL_GO), shell("test", "cat needed", ["wait"]), write("z", ["test"])
    conversation = propose(*steps)
    page, card = conversation.page, conversation.plans
    states, now = card.locator(".state"), card.locator(".timeline text")

    button(card, "Execute plan").click()
    expect(card.locator(".current")).to_contain_text(UNTIL_GO)
    expect(conversation.calls.last).to_contain_text("Step 1")
    expect(now).not_to_have_attribute("x", now.get_attribute("x"))
    conversation.stop.click()
    expect(card).to_contain_text("Stopped, 0 of 3 done")

    button(card, "Resume").click()
    expect(states).to_contain_text(["Running", "Not started", "Not started"])
    (conversation.workspace / "go").touch()
    expect(states).to_contain_text(["Done in", "Failed", "Skipped"])
    expect(card.get_by_text("No such file")).to_be_visible()
    conversation.settle()
    assert markup(page) == markup(conversation.in_new_tab().page)

    (conversation.workspace / "needed").touch()
    model.say(Reply("All", fault="stall"))
    button(card, "Resume").click()
    expect(card).to_contain_text("Completed, 3 of 3 done")
    expect(conversation.progress).to_have_text("Going over the plan’s results…")
    conversation.stop.click()
    conversation.settle()


def test_cards_have_no_barriers_and_markup_in_them_stays_text(propose, model):
    words = {"rationale": MARKUP, "estimated_time": MARKUP, "writes": [MARKUP], "commands": [LONG]}
    steps = (
        delegated("a", "read_file", **words),
        delegated("b", "create_file"),
        exact("c", "create_file", path="c", content=MARKUP * 9) | {"action": MARKUP},
        shell("d", f"echo '{MARKUP}'; false", ["c"]),
    )
    texts = {"goal": MARKUP, "strategy": LONG, "risks": [MARKUP], "prerequisites": [MARKUP]}
    conversation = propose(*steps, autonomy="ask", **texts)
    page = conversation.page
    asking = Call("ask_user", question=MARKUP, options=[MARKUP, LONG], allow_custom=True)
    model.when("Task-a", Reply(asking))
    model.when("Task-b", Reply(Call("create_file", path=LONG, content=MARKUP)))
    button(page, "Refine").click()
    assert barriers_in_every_look(page) == []

    button(page, "Execute plan").click()
    states = ["Waiting for you", "Waiting for you", "Done in", "Failed"]
    expect(conversation.plans.locator(".state")).to_contain_text(states)
    expect(conversation.questions.filter(has_text="For step 2")).to_contain_text("Approval")
    assert barriers_in_every_look(page) == []
    expect(page.locator("#planted, img")).to_have_count(0)
    conversation.stop.click()
    expect(button(page, "Resume")).to_be_visible()


def test_plan_this_goes_straight_to_plan_writing(conversation, model):
    model.say(Reply(json.dumps({"goal": "Add a file", "steps": [write("a")]})))
    conversation.box.fill("Add a file")
    button(conversation.page, "Plan this").click()

    expect(conversation.plans).to_contain_text("Awaiting approval")
    expect(conversation.progress).to_have_text("The plan waits for a decision")
    expect(conversation.stop).to_be_hidden()

    conversation.box.fill("Thanks")
    conversation.box.press("Enter")
    expect(conversation.messages).to_contain_text(["Add a file", "Thanks"])
    expect(conversation.thread.locator(".message .badge")).to_have_text(["Plan this"])


def test_tall_plan_arrives_at_its_head_and_what_follows_is_followed(propose, model):
    conversation = propose(*(write(str(number)) for number in range(16)))
    card = conversation.plans
    expect(card.get_by_role("heading", name="Tidy the project")).to_be_in_viewport()
    expect(button(card, "Execute plan")).not_to_be_in_viewport()

    for box in card.get_by_role("checkbox").all()[1:]:
        box.evaluate("box => box.click()")
    model.say(Reply("Line\n\n" * 40 + "The end"))
    button(card, "Execute plan").click()
    expect(conversation.messages.get_by_text("The end")).to_be_in_viewport()


def test_resume_asks_first_once_a_later_plan_has_run(propose, model):
    conversation = propose(exact("a", "read_file", path="b"))
    page, first = conversation.page, conversation.plans.first
    button(page, "Execute plan").click()
    expect(first).to_contain_text("Failed, 0 of 1 done")
    conversation.settle()
    model.say(Reply(plan_call(write("b"), goal="Newer work")))
    conversation.role("Planner").check()
    conversation.ask("Plan another")
    button(page, "Execute plan").click()
    expect(conversation.plans.last).to_contain_text("Completed")

    button(first, "Resume").click()
    expect(problem(first)).to_contain_text("“Newer work” has run since")
    expect(first).to_contain_text("Failed, 0 of 1 done")
    button(first, "Resume anyway").click()
    expect(first).to_contain_text("Completed, 1 of 1 done")
    conversation.settle()


def test_a_rehearsal_is_out_of_date_while_the_ticks_differ(propose, page):
    conversation = propose(write("a") | {"check": "test -e a"}, write("b") | {"check": "pytets"})
    card, rehearsal = conversation.plans, page.get_by_role("region", name="Rehearsal")

    button(card, "Rehearse").click()

    expect(rehearsal).to_contain_text("pytets: command not found")
    expect(rehearsal.get_by_role("figure")).to_have_count(2)
    assert barriers_in_every_look(page) == []
    card.get_by_role("checkbox", name="Do b").uncheck()
    expect(rehearsal).to_contain_text("Out of date")
    card.get_by_role("checkbox", name="Do b").check()
    expect(rehearsal).not_to_contain_text("Out of date")
    card.get_by_role("checkbox", name="Do b").uncheck()
    conversation.settle()
    button(card, "Rehearse again").click()
    expect(rehearsal).to_contain_text("It is left out.")
    expect(rehearsal).not_to_contain_text("not tried")
    expect(rehearsal).not_to_contain_text("Out of date")
    assert list(conversation.workspace.iterdir()) == []
