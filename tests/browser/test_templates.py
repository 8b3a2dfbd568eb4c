from playwright.sync_api import expect

from tests.support import Reply
from tests.support.plans import exact, plan_call, shell

from .pages import button, problem, upload
from .probes import barriers_in_every_look

STEPS = (
    exact("write", "create_file", path="notes/march.md", content="Totals for <b>Acme</b>"),
    shell("show", "grep -r Acme notes", ["write"]),
)


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


def test_from_a_plan_to_a_template_to_a_file_and_back(conversation, window, model):
    page = conversation.page
    window.allow_status(400)
    model.say(Reply(plan_call(*STEPS, goal="Start the report for Acme")))
    conversation.ask("Plan the report")

    link(page, "Save as template").click()
    page.get_by_label("Name", exact=True).fill("Monthly report")
    page.get_by_role("checkbox", name="notes/march.md").check()
    page.get_by_label("Text in the plan").first.fill("Acme")
    page.keyboard.press("Enter")
    expect(problem(page)).to_contain_text("“Acme” needs a name")
    assert barriers_in_every_look(page) == []
    page.get_by_label("Placeholder’s name", exact=True).first.fill("Customer")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Start the report for Customer")).to_be_visible()
    assert barriers_in_every_look(page) == []

    with page.expect_download() as download:
        link(page, "Export as JSON").click()
    page.once("dialog", lambda dialog: dialog.accept())
    button(page, "Delete the template").click()
    expect(page.get_by_role("region", name="Yours")).to_contain_text("You have none yet")
    page.get_by_label("Import a JSON file").set_input_files(upload("bad.json", b"{"))
    button(page, "Import").click()
    expect(problem(page)).to_contain_text("line 1, column 2")
    assert barriers_in_every_look(page) == []
    page.get_by_label("Import a JSON file").set_input_files(download.value.path())
    button(page, "Import").click()

    button(page, "Use this template").click()
    page.get_by_label("Path").fill("notes/april.md")
    page.get_by_role("textbox", name="Customer").fill("O'Brien")
    button(page, "Execute plan").click()
    expect(conversation.messages.last).to_contain_text("notes/april.md:Totals for <b>O'Brien</b>")
    conversation.settle()
    assert barriers_in_every_look(page) == []

    conversation.open_menu()
    link(page, "Use a template").click()
    button(page, "Use Monthly report").click()
    expect(conversation.plans).to_have_count(2)
    assert len(model.requests) == 1
