"""The ticks, values and budget on a plan's card stay as they were left."""

from playwright.sync_api import expect

from tests.support import Reply
from tests.support.plans import delegated, exact, plan_call

from .pages import Conversation, button, log_in
from .probes import Unhurried, barriers

MEET = exact("meet", "create_calendar_event", title="Review", startTime="{{PLACEHOLDER_start}}")
NOTE = exact("note", "create_file", path="note", content="Dear {{PLACEHOLDER_name}}")
WIPE = exact("wipe", "delete_file", path="precious")
AFTER = exact("after", "create_file", ["wipe"], path="after", content="x")
TWICE = "2027-10-31 02:30+01:00"


def propose(page, product, model, *steps):
    conversation = Conversation.start(page, product, role="planner")
    (conversation.workspace / "precious").write_text("mine")
    model.say(Reply(plan_call(*steps)))
    conversation.ask("Work it out")
    return conversation


def refine(page):
    button(page, "Refine").click()
    page.keyboard.insert_text("Change it")
    button(page, "Ask for a new version").click()


def tick(page, id):
    return page.get_by_role("checkbox", name=f"Do {id}")


def drafts(page, conversation):
    return page.evaluate(
        "id => Object.keys(localStorage).filter(key => key.endsWith(id))", conversation.id
    )


def test_choices_outlast_reloads_versions_and_back(page, product, model):
    conversation = propose(page, product, model, MEET, NOTE, WIPE, AFTER)
    start = page.get_by_label("Start", exact=True)
    tick(page, "wipe").uncheck()
    page.get_by_label("Keep as written").check()
    page.get_by_label("Budget").fill("")
    start.fill("2027-10-31T02:30")
    start.fill("")
    button(page, "Type it instead").click()
    start.fill(TWICE)

    def expect_choices(page):
        expect(tick(page, "wipe")).not_to_be_checked()
        expect(tick(page, "after")).to_be_disabled()
        expect(tick(page, "note")).to_be_checked()
        expect(page.get_by_label("Keep as written")).to_be_checked()
        expect(page.get_by_label("Name", exact=True)).to_be_disabled()
        expect(page.get_by_label("Start", exact=True)).to_have_value(TWICE)
        expect(page.get_by_label("Budget")).to_have_value("")

    other = conversation.in_new_tab().page
    expect_choices(other)

    model.say(held := Unhurried("Let me see. " * 300, plan_call(NOTE, MEET)))
    refine(page)
    expect(conversation.plans).to_contain_text("There is no new version yet")
    page.reload()
    held.finish()
    expect(conversation.plans).to_have_count(2)
    conversation.settle()
    model.say(Reply(plan_call(WIPE | {"id": "new"}, AFTER | {"depends_on": ["new"]}, NOTE, MEET)))
    refine(page)
    expect(tick(page, "wipe")).to_have_accessible_description("You left this out of version 1.")
    expect_choices(page)
    expect_choices(other)
    conversation.settle()
    assert barriers(page) == []

    page.get_by_role("link", name="What changed").last.click()
    page.wait_for_url("**/changes/")
    page.go_back()
    expect_choices(page)
    tick(other, "wipe").check()
    expect(tick(page, "after")).to_be_checked()
    tick(other, "wipe").uncheck()
    tick(other, "meet").uncheck()
    expect(tick(page, "meet")).not_to_be_checked()

    button(page, "Execute plan").click()
    expect(conversation.plans.last).to_contain_text("Completed, 1 of 1 done")
    assert sorted(file.name for file in conversation.workspace.iterdir()) == ["note", "precious"]
    assert drafts(page, conversation) == []


def test_an_unrelated_plan_keeps_only_refusals_and_a_logout_nothing(open_window, product, model):
    product.add_user("chooser")
    product.add_user("onlooker")
    log_in(page := open_window().tab(), "chooser")
    conversation = propose(page, product, model, NOTE, WIPE, AFTER, delegated("x", "list_dir"))
    name, budget = page.get_by_label("Name", exact=True), page.get_by_label("Budget")
    usual = budget.input_value()
    name.fill("Ann")
    budget.fill("")
    tick(page, "wipe").uncheck()

    model.say(Reply(plan_call(NOTE, WIPE | {"id": "rm"}, AFTER | {"depends_on": []})))
    conversation.ask("Something else")
    expect(tick(page, "wipe")).not_to_be_checked()
    expect(tick(page, "after")).to_have_accessible_description("You left this out of version 1.")
    expect(name).to_have_value("")
    expect(budget).to_have_value(usual)
    button(page, "Use the values and budget from version 1").click()
    expect(name).to_have_value("Ann")
    expect(budget).to_have_value("")

    # Asking for a review and withdrawing it has the socket draw the card twice.
    button(page, "Ask a colleague").click()
    page.keyboard.insert_text("onlooker")
    page.keyboard.press("Enter")
    button(page, "Withdraw the review").click()
    name.fill("Anne")
    tick(page, "after").check()
    page.reload()
    expect(name).to_have_value("Anne")
    expect(tick(page, "after")).to_be_checked()
    expect(tick(page, "wipe")).not_to_be_checked()

    page.goto("/accounts/")
    assert len(drafts(page, conversation)) == 1
    button(page, "Log out").click()
    page.wait_for_url("**/login/")
    assert drafts(page, conversation) == []


def test_deleting_a_conversation_drops_its_choices(page, product, model):
    conversation = propose(page, product, model, NOTE)
    page.get_by_label("Name", exact=True).fill("Ann")
    assert len(drafts(page, conversation)) == 1

    page.goto(f"{conversation.url}delete/")
    with page.expect_navigation():
        page.get_by_role("main").get_by_role("button", name="Delete").click()
    assert drafts(page, conversation) == []
