"""Editing a plan on its card, and a template on its page."""

import pytest
from playwright.sync_api import expect

from tests.support import Reply
from tests.support.plans import delegated, exact, plan_call, shell

from .pages import Conversation, button, problem
from .probes import barriers_in_every_look

COUNT = shell("count", "echo x >> count")


@pytest.fixture
def propose(page, product, model):
    def propose(*steps):
        conversation = Conversation.start(page, product, role="planner")
        model.say(Reply(plan_call(*steps)))
        conversation.ask("Work it out")
        return conversation

    return propose


def field(card, name):
    return card.get_by_label(name, exact=True)


def test_a_wrong_check_is_mended_and_finished_work_stays(propose, page):
    write = exact("write", "create_file", ["count"], path="a", content="x")
    conversation = propose(COUNT, write | {"check": "test -e b"})
    first, second = conversation.plans.nth(0), conversation.plans.nth(1)
    button(first, "Execute plan").click()
    expect(first).to_contain_text("Failed, 1 of 2 done")
    conversation.settle()

    button(first, "Edit").click()
    expect(field(first, "Check")).to_be_focused()
    assert barriers_in_every_look(page) == []
    field(first, "Check").fill("test -e a")
    button(first, "Save as version 2").click()

    expect(second).to_be_focused()
    expect(second).to_contain_text("Done in version 1")
    expect(button(first, "Resume")).to_have_count(0)
    assert barriers_in_every_look(page) == []
    button(second, "Execute plan").click()
    expect(second).to_contain_text("Completed, 2 of 2 done")
    expect(second).to_contain_text("Done in version 1: count")
    assert (conversation.workspace / "count").read_text() == "x\n"


def test_a_typo_is_mended_and_every_other_byte_stays(propose, page):
    content = "\nfirst\r\ntpyo\r\n\t</textarea>&amp; \nlast\rend "
    write = exact("write", "create_file", path="a", content=content)
    conversation = propose(write, COUNT, delegated("help", "read_file"))
    first, second = conversation.plans.nth(0), conversation.plans.nth(1)
    first.get_by_role("checkbox", name="Do count").uncheck()

    button(first, "Edit step 1").click()
    field(first, "Content").fill(field(first, "Content").input_value().replace("tpyo", "typo"))
    button(first, "3 Task-help").click()
    expect(field(first, "May change")).to_be_visible()
    button(first, "Remove step 3").click()
    expect(button(first, "3 Task-help")).to_have_count(0)
    button(first, "Add a step").click()
    field(first, "Action").fill("Make b")
    field(first, "Tool").select_option("create_file")
    field(first, "Content").fill("b")
    first.get_by_role("checkbox", name="2. Do count").uncheck()
    button(first, "Save as version 2").click()
    expect(problem(first)).to_contain_text("Step 3, call 1, Path: It is required.")
    expect(field(first, "Path")).to_be_focused()
    field(first, "Path").fill("b")
    page.keyboard.press("Enter")

    button(second, "Execute plan").click()
    expect(second).to_contain_text("Completed, 2 of 2 done")
    files = {file.name: file.read_bytes() for file in conversation.workspace.glob("[!.]*")}
    assert files == {"a": content.replace("tpyo", "typo").encode(), "b": b"b"}


def test_of_two_tabs_the_second_is_told_and_loses_nothing(propose):
    conversation = propose(COUNT)
    tabs = [tab.plans.first for tab in (conversation, conversation.in_new_tab())]
    for number, card in enumerate(tabs):
        button(card, "Edit").click()
        field(card, "Action").fill(f"From tab {number}")

    button(tabs[0], "Save as version 2").click()
    expect(tabs[1]).to_contain_text("Superseded")
    button(tabs[1], "Save as version 2").click()

    expect(problem(tabs[1])).to_contain_text("perhaps in another tab")
    button(tabs[1], "Replace version 2 with mine").click()
    expect(conversation.plans.nth(2)).to_contain_text("From tab 1")


def test_a_template_has_the_same_editor(propose, page):
    propose(COUNT).plans.get_by_role("link", name="Save as template").click()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("The template is saved.")).to_be_visible()

    button(page, "Edit").click()
    field(page, "Command").fill("echo {{PLACEHOLDER_word}}")
    button(page, "Save the template").click()

    expect(page.get_by_text("Plans made from it stay as they are.")).to_be_visible()
    expect(page.locator(".planned-call")).to_contain_text("echo Word")
    # Other tests share this user, and expect no template.
    page.once("dialog", lambda dialog: dialog.accept())
    button(page, "Delete the template").click()
    expect(page.get_by_text("is deleted.")).to_be_visible()
