"""The page of the whole change."""

import pytest
from playwright.sync_api import expect

from tests.support import Reply
from tests.support.gitserver import put

from .chromium import PHONE
from .pages import Conversation, button, problem
from .probes import barriers, barriers_in_every_look

OLD = "".join(f"value_{number} = {number}  # note\n" for number in range(1, 101))
BEFORE = {"src/a.py": OLD, "src/b.py": "old = 1\n"}
AFTER = {"src/a.py": OLD.replace("= 50 ", "= 'many' "), "src/b.py": "new = 1\n"}


@pytest.fixture
def review(page, product, request):
    """Return a function that opens the page on BEFORE, changed to AFTER and these files."""

    def review(more=None):
        source = put(product.sources / request.node.name, BEFORE)
        conversation = Conversation.start(page, product, source)
        put(conversation.workspace, AFTER | (more or {}))
        page.goto(f"{conversation.url}diff/")
        expect(line(page, "src/b.py", "new", 1)).to_be_visible()
        return conversation

    return review


def line(page, path, side, number):
    return page.locator(f'[data-path="{path}"] .ln.{side}:has(> [data-line="{number}"])')


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_comments_by_keyboard_outlive_a_reload_a_change_and_a_refusal(review, page, window, model):
    window.allow_status(429)
    conversation = review()

    press(page, "j", "Enter")
    expect(button(page, "Show 26 unchanged lines")).to_be_focused()
    press(page, "j", "c")
    page.keyboard.type("Keep this")
    press(page, "Escape", "j", "Shift+Enter", "Escape", "n", "ArrowDown", "Enter")
    page.keyboard.type("Why drop it?")
    press(page, "Escape", "j", "c")
    page.keyboard.type("Half typed")

    put(conversation.workspace, {"src/b.py": "newer = 1\n"})
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    expect(page.get_by_text("The workspace has changed")).to_be_visible()
    with page.expect_navigation():
        button(page, "Reload").click()
    expect(line(page, "src/a.py", "new", 28).get_by_role("textbox")).to_have_value("Keep this")
    press(page, "s")
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_text("Changed since").filter(visible=True)).to_have_count(1)
    dialog.get_by_label("Comment on src/b.py, line 1").fill("Whole")
    assert barriers(page) == []

    refusal = {"status": 429, "content_type": "text/plain", "body": "Over the cap."}
    page.route("**/comments/", lambda route: route.fulfill(**refusal), times=1)
    button(dialog, "Send to the agent").click()
    expect(problem(dialog)).to_have_text("Over the cap.")
    model.say(Reply("Will do."))
    button(dialog, "Send to the agent").click()

    message = conversation.thread.locator(".typed")
    for words in ("src/a.py, lines 27-28", "old = 1", "Why drop it?", "changed since", "Whole"):
        expect(message).to_contain_text(words)
    page.goto(f"{conversation.url}diff/")
    expect(button(page, "Comments 0")).to_be_visible()


def test_layout_is_remembered_and_a_file_is_reverted_and_brought_back(review, page, window):
    window.allow_status(409)
    root = review().workspace
    old, new = (line(page, "src/a.py", side, 50) for side in ("old", "new"))
    assert old.bounding_box()["y"] < new.bounding_box()["y"]
    new.locator(".gutter").click()
    page.keyboard.type("Hm")
    assert barriers_in_every_look(page) == []
    button(new, "Remove").click()

    page.get_by_text("Side by side").click()
    put(root, {"src/a.py": "later\n"})
    button(page, "Revert src/a.py").click()
    expect(problem(page.locator('[data-path="src/a.py"]'))).to_contain_text("has changed since")
    put(root, AFTER)
    button(page, "Revert src/b.py").click()

    expect(page.get_by_text("Reverted src/b.py.")).to_be_visible()
    expect(new).to_be_visible()
    assert (root / "src/b.py").read_text() == BEFORE["src/b.py"]
    assert old.bounding_box()["y"] == new.bounding_box()["y"]
    assert barriers(page) == []
    button(page, "Undo").click()
    expect(page.get_by_text("2 files changed")).to_be_visible()
    expect(button(page, "Comments 0")).to_be_visible()


def test_only_what_is_in_view_is_loaded_also_on_a_phone(review, page, window):
    window.allow("Failed to load")
    review({"src/c.txt": "".join(f"{n}\n" for n in range(20_000)), "src/d.txt": "last\n"})
    expect(line(page, "src/c.txt", "new", 1)).to_be_visible()
    page.set_viewport_size(PHONE["viewport"])
    page.route("**/lines/?path=src%2Fd.txt*", lambda route: route.abort())

    button(page, "Open the files").click()
    page.get_by_label("Filter files").fill("D.t")
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_count(1)
    page.get_by_role("link", name="d.txt").click()
    expect(problem(page)).to_contain_text("can’t be reached")
    page.unroute_all()
    button(page, "Try again").click()
    expect(line(page, "src/d.txt", "new", 1)).to_be_in_viewport()

    press(page, "f")
    page.get_by_label("Filter files").fill("")
    page.get_by_role("link", name="d.txt").click()
    press(page, "k")
    expect(line(page, "src/c.txt", "new", 20_000)).to_be_focused()
    press(page, "c", "x", "Escape")
    page.goto(page.url.partition("#")[0])
    button(page, "Comments 1").click()
    button(page, "src/c.txt, line 20000").click()
    expect(line(page, "src/c.txt", "new", 20_000)).to_be_in_viewport()
    assert page.locator(".ln").count() < 1000
    button(page, "Take the changes out").click()
    expect(page.get_by_role("link", name="Download a patch")).to_be_visible()
