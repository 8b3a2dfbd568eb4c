"""What a user does in a conversation."""

import re
import shutil

from playwright.sync_api import expect

from tests.support import Call, HttpError, Reply

from .pages import button, problem, upload

MARKUP = "<img src=x onerror=alert(1)><b id=planted hx-post=stop hx-trigger=load>"
OVERSIZED = upload("big.bin", bytes(2**20 + 1))


def test_enter_sends_but_not_with_shift_or_to_confirm_an_input_method(conversation):
    page = conversation.page
    input_method = page.context.new_cdp_session(page)
    expect(conversation.box).to_be_focused()

    page.keyboard.type("one")
    page.keyboard.press("Shift+Enter")
    composition = {"text": "に", "selectionStart": 1, "selectionEnd": 1}
    input_method.send("Input.imeSetComposition", composition)
    input_method.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter"})
    input_method.send("Input.insertText", {"text": "二"})
    conversation.box.dispatch_event("keydown", {"key": "Enter", "keyCode": 229})  # as in Safari
    page.keyboard.type("!")
    page.keyboard.press("Enter")

    expect(conversation.messages).to_have_count(2)
    assert conversation.messages.first.text_content() == "one\n二!"
    expect(conversation.box).to_have_value("")


def test_stop_does_not_appear_where_send_was_clicked(conversation, model):
    model.say(Reply("Thinking", fault="stall"))
    send = button(conversation.page, "Send")
    before = send.bounding_box()

    conversation.send("Hello")

    expect(conversation.stop).to_be_visible()
    assert send.bounding_box() == before
    conversation.stop.click()
    conversation.settle()


def test_refused_message_is_explained_and_stays_in_the_box(conversation, window, model):
    window.allow_status(400)
    window.allow_status(413)
    for text, explanation in [("  ", "The message is empty"), ("word " * 40_001, "200,000")]:
        conversation.box.fill(text)
        conversation.box.press("Enter")

        expect(problem(conversation.composer)).to_contain_text(explanation)
        assert conversation.box.input_value() == text
    assert model.requests == []


def test_oversized_attachment_is_explained_and_the_rest_can_be_sent(conversation):
    conversation.box.fill("See these")
    conversation.attach(OVERSIZED, upload("notes.txt"))
    conversation.box.press("Enter")
    expect(problem(conversation.composer)).to_have_text("big.bin is over the upload limit of 1 MB.")
    expect(conversation.box).to_have_value("See these")

    button(conversation.composer, "Remove big.bin").click()
    conversation.page.keyboard.press("Enter")

    expect(conversation.thread.get_by_role("link")).to_have_text(["attachments/notes.txt"])
    expect(conversation.composer.get_by_role("listitem")).to_have_count(0)
    expect(problem(conversation.composer)).to_have_count(0)


def test_message_stays_in_the_box_while_the_server_cannot_be_reached(conversation, window):
    window.allow("ERR_FAILED|Failed to fetch")
    conversation.page.route("**/send/", lambda request: request.abort(), times=1)
    conversation.box.fill("Hello")
    conversation.box.press("Enter")
    expect(problem(conversation.composer)).to_contain_text("can’t be reached")

    conversation.box.press("Enter")

    expect(conversation.messages).to_have_text(["Hello", "Done."])


def test_markup_from_anywhere_stays_text(conversation, model):
    page = conversation.page
    calls = Call("create_file", path=MARKUP, content=MARKUP), Call("read_file", path=MARKUP)
    breakout = f'</hx-partial><hx-partial hx-target="#main">{MARKUP}'
    said = f"{breakout}\n\n![a](https://example.com/a.png)\n\n```{MARKUP}\n{MARKUP}\n```"
    model.say(Reply(said, *calls, thinking=MARKUP), HttpError(403, "permission_error", MARKUP))
    conversation.attach(upload(MARKUP))
    conversation.ask(MARKUP)
    conversation.rename(MARKUP)

    for tab in (conversation, conversation.in_new_tab()):
        tab.show("Files")
        tab.files.get_by_role("button", name=MARKUP).click()
        expect(tab.files.locator("pre")).to_have_text(MARKUP)
        expect(tab.messages).to_contain_text([MARKUP, breakout])
        expect(tab.notices).to_contain_text(MARKUP)
        expect(tab.page.locator(".call pre").last).to_contain_text(MARKUP)
        # The count is that of the plans that other tests have left in the inbox.
        title = rf"^(\(\d+\) )?{re.escape(MARKUP)} · agentchat$"
        expect(tab.page).to_have_title(re.compile(title))
        expect(tab.page.locator("img, #planted")).to_have_count(0)
    expect(page.locator("[aria-current]")).to_have_text(MARKUP)


def test_markup_in_a_refusal_stays_text(window, page):
    window.allow_status(400)
    page.goto("/setup/")

    page.get_by_label("Folder on the server").fill(f"/{MARKUP}")
    button(page, "Add").click()

    expect(problem(page)).to_contain_text(MARKUP)
    expect(page.locator("img, #planted")).to_have_count(0)


def test_copy_copies_the_code_exactly(conversation, model):
    code = 'if a < b:\n\tprint("<&>")'
    model.say(Reply(f"```python\n{code}\n```"))
    conversation.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    conversation.ask("Show me")

    button(conversation.thread, "Copy").press("Enter")

    expect(button(conversation.thread, "Copied")).to_be_visible()
    assert conversation.page.evaluate("navigator.clipboard.readText()") == code


def test_files_are_browsed_uploaded_and_downloaded(conversation):
    page, files = conversation.page, conversation.files
    (conversation.workspace / "a & b").mkdir()
    page.get_by_role("tab", name="Activity").press("ArrowLeft")
    button(files, "a & b").press("Enter")
    expect(files).to_contain_text("This folder is empty.")
    expect(page.locator("#files-view")).to_be_focused()

    files.get_by_label("Upload").set_input_files(OVERSIZED)
    expect(problem(files)).to_contain_text("over the upload limit")
    files.get_by_label("Upload").set_input_files(upload("page.html", b"<p>Hi"))
    files.get_by_role("button", name="page.html").click()

    button(files, "Source").click()
    expect(files.locator("pre")).to_have_text("<p>Hi")
    with page.expect_download() as download:
        files.get_by_role("link", name="Download").click()
    assert download.value.path().read_bytes() == b"<p>Hi"


def test_files_tab_follows_the_workspace_and_leaves_a_removed_folder(conversation, model):
    files = conversation.files
    (conversation.workspace / "src" / "old").mkdir(parents=True)
    conversation.show("Files")
    button(files, "src").click()
    button(files, "old").click()
    expect(files).to_contain_text("This folder is empty.")
    model.say(Reply(Call("create_file", path="src/old/new.txt", content="x")))
    conversation.ask("Add a file")
    expect(files).to_contain_text("new.txt")

    shutil.rmtree(conversation.workspace / "src" / "old")
    conversation.show("Files")

    expect(files).to_contain_text("src/old is no longer there.")
    expect(files.get_by_role("navigation")).to_have_text("Workspace /src")


def test_conversation_is_renamed_found_and_deleted(conversation):
    page, other_tab = conversation.page, conversation.in_new_tab()
    listed = page.get_by_role("navigation", name="Conversations")
    conversation.rename("Quarterly zebras")
    expect(other_tab.title).to_have_text("Quarterly zebras")

    page.get_by_label("Search conversations").fill("no such thing")
    expect(listed).to_contain_text("No conversation matches")
    page.get_by_label("Search conversations").fill("zebra")
    expect(listed.get_by_role("link")).to_have_text(["Quarterly zebras"])

    page.once("dialog", lambda dialog: dialog.accept())
    conversation.open_menu()
    button(page, "Delete the conversation").click()
    expect(page).to_have_url("/")
    expect(listed).not_to_contain_text("zebras")
    expect(other_tab.connection).to_have_text("This conversation has been deleted.")
