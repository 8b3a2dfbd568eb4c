"""The Changes tab, from a plan to its patch."""

from playwright.sync_api import expect

from tests.support import Call, Reply
from tests.support.plans import delegated, exact, plan_call, shell

from .pages import Conversation, button, problem
from .probes import barriers_in_every_look

CODE = "def charge(invoice):\n    return 1\n"


def test_plan_leads_to_a_diff_an_undo_and_a_patch(page, window, product, model):
    window.allow_status(409)
    conversation = Conversation.start(page, product, role="planner")
    tab, root = conversation.changes, conversation.workspace
    (root / "old.txt").write_text("One\nTwo\n")
    (root / "run.sh").write_text("true\n")
    steps = (
        delegated("a", "create_file", writes=["pay.py"], check="grep charge pay.py"),
        shell("b", "mv old.txt new.txt; chmod +x run.sh; printf '\\0' > data; seq 400 > long"),
        exact("c", "create_file", ["a", "b"], path="notes.md", content="A note\n"),
    )
    model.say(Reply(plan_call(*steps)))
    model.when("Task-a", Reply(Call("create_file", path="pay.py", content=CODE)), Reply("Done."))
    conversation.ask("Charge once")
    conversation.show("Changes")
    expect(tab).to_contain_text("No changes yet")

    button(page, "Execute plan").click()
    expect(conversation.plans).to_contain_text("It went as planned.")
    expect(conversation.plans).to_contain_text("Check passed grep charge pay.py Exit code 0")
    conversation.settle()
    expect(tab).to_contain_text("6 files changed")
    expect(tab.locator(".add .keyword")).to_have_text(["def", "return"])
    for words in ("Renamed from old.txt", "Now executable", "Binary", "By mv old.txt"):
        expect(tab).to_contain_text(words, use_inner_text=True)
    assert barriers_in_every_look(page) == []

    long = tab.locator(".file").filter(has_text="long")
    expect(long.locator("tr")).to_have_count(0)
    long.locator("summary").click()
    expect(long.locator(".add")).to_have_count(400)

    button(tab, "Undo step 3").click()
    expect(button(tab, "Redo step 3")).to_be_focused()
    expect(long.locator(".add")).to_have_count(400)
    assert not (root / "notes.md").exists()
    button(tab, "Redo step 3").click()
    expect(button(tab, "Undo step 3")).to_be_visible()

    (root / "pay.py").write_text("Mine\n")
    button(tab, "Undo all of “Charge once”").click()
    expect(problem(tab)).to_contain_text("pay.py")
    assert (root / "notes.md").exists()

    button(tab, "Undo step 2").click()
    expect(page.get_by_role("tab", name="Changes")).to_have_text("Changes 2")
    with page.expect_download() as download:
        tab.get_by_role("link", name="Download a patch").click()
    patch = download.value.path().read_text()
    assert [line for line in patch.splitlines() if line.startswith("+")] == [
        *("+++ b/notes.md", "+A note"),
        *("+++ b/pay.py", "+Mine"),
    ]


def test_count_is_live_and_a_tab_that_fails_to_load_can_try_again(conversation, window, model):
    window.allow("Failed to (load|fetch)")
    page, tab = conversation.page, conversation.changes
    model.say(Reply(Call("create_file", path="a.txt", content="text")), Reply("Done."))
    conversation.ask("Make a file")
    expect(page.get_by_role("tab", name="Changes")).to_have_text("Changes 1")
    page.reload()
    expect(page.get_by_role("tab", name="Changes")).to_have_text("Changes 1")

    page.route("**/changes/?*", lambda route: route.abort(), times=1)
    conversation.show("Changes")
    expect(problem(tab)).to_contain_text("can’t be reached")
    expect(tab.get_by_text("Loading…")).to_be_hidden()
    button(tab, "Try again").click()

    button(tab, "Undo all of “Make a file”").click()
    expect(tab).to_contain_text("No files changed")
    tab.get_by_text("Show the files").click()
    expect(tab.locator(".add")).to_contain_text("text")
