"""Editing an earlier message, and restoring what that rewound."""

from playwright.sync_api import expect

from tests.support import Call, Reply

from .pages import button, upload
from .probes import barriers_in_every_look


def test_an_edit_rewinds_every_tab_and_can_be_restored(page, conversation, model):
    file, thread = conversation.workspace / "a.txt", page.locator("#messages")
    model.say(
        Reply("Hello there."), Reply(Call("execute_command", command="echo 1 > a.txt; touch b"))
    )
    model.say(Reply("The wrong file is made."), Reply("That is better."))
    conversation.ask("Hello")
    conversation.attach(upload("notes.txt"))
    conversation.ask("A wrong turn")
    other = conversation.in_new_tab()
    other.show("Changes")
    expect(other.changes).to_contain_text("a.txt")

    (edit := button(page, "Edit this message").last).click()
    expect(text := page.get_by_label("The edited message")).to_be_focused()
    page.keyboard.press("Escape")
    expect(edit).to_be_focused()
    page.keyboard.press("Enter")
    for words in ("2 messages", "2 files will change", "a.txt", "ignored files"):
        expect(thread).to_contain_text(words)
    first, second = (row.bounding_box() for row in thread.locator(".file-list p").all())
    assert first["height"] == second["height"]
    assert barriers_in_every_look(page) == []
    text.fill("A better turn")
    button(page, "Rewind and send").click()

    for tab in (page, other.page):
        expect(tab.locator("#messages")).to_contain_text("That is better.")
        expect(tab.locator(".typed")).to_have_text(["Hello", "A better turn"])
        expect(tab.locator("#calls > li")).to_have_count(0)
    expect(other.changes).not_to_contain_text("a.txt")
    expect(thread.locator(".chip")).to_have_text("attachments/notes.txt")
    assert not file.exists()
    conversation.settle()

    page.get_by_role("link", name="View or restore").click()
    expect(page.locator("main")).to_contain_text("The wrong file is made.")
    assert barriers_in_every_look(page) == []
    button(page, "Restore").click()
    for tab in (page, other.page):
        expect(tab.locator("#messages .typed")).to_have_text(["Hello", "A wrong turn"])
    assert file.read_text() == "1\n"

    button(page, "Edit this message").first.click()
    button(page, "Only rewind").click()
    expect(page.locator("#rewound")).to_contain_text("Rewound: “Hello”")
    expect(page.locator("#messages > *")).to_have_count(0)
    expect(page.get_by_label("Message", exact=True)).to_have_value("Hello")
