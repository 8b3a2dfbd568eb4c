import re

from playwright.sync_api import expect

from tests.support import Call, Reply
from tests.support.chat import PASSWORD

from .pages import Conversation, button, type_fields
from .probes import barriers_in_every_look

HIDE = """() => {
  Object.defineProperty(document, "hidden", { value: true });
  document.dispatchEvent(new Event("visibilitychange"));
}"""


def test_from_an_invitation_to_the_inbox_to_deactivation(page, open_window, product, model):
    page.goto("/team/")
    page.get_by_label("Who it is for").fill("Grace")
    button(page, "Create a link").click()
    link = page.locator("#invitations pre").inner_text()
    window = open_window()
    theirs = window.tab(link)
    assert barriers_in_every_look(theirs) == []
    with theirs.expect_navigation():
        type_fields(theirs, "grace", PASSWORD, PASSWORD)

    hidden = Conversation.start(theirs, product).page
    with hidden.expect_websocket(lambda socket: socket.url.endswith("/ws/inbox/")):
        hidden.evaluate(HIDE)
    inbox = window.tab("/inbox/")
    conversation = Conversation.start(window.tab(), product)
    model.say(Reply(Call("ask_user", question="Which one?")))
    conversation.ask("Choose")
    expect(conversation.page).to_have_title("(1) Choose · agentchat")
    expect(hidden).to_have_title("(1) New conversation · agentchat")
    expect(inbox).to_have_title("(1) Inbox · agentchat")
    expect(inbox.get_by_role("link", name="Inbox 1 waiting")).to_be_visible()
    expect(inbox.get_by_role("link", name="Which one?")).to_be_visible()
    assert barriers_in_every_look(inbox) == []
    conversation.stop.click()
    expect(inbox.get_by_text("Nothing waits for you")).to_be_visible()
    expect(inbox).to_have_title("Inbox · agentchat")

    page.reload()
    page.once("dialog", lambda dialog: dialog.accept())
    button(page, "Deactivate grace").click()
    expect(conversation.connection).to_contain_text("login has ended")
    expect(button(page, "Reactivate grace")).to_be_visible()
    assert barriers_in_every_look(page) == []


def test_the_list_of_shortcuts_opens_outside_text_fields_and_its_keys_work(conversation):
    page = conversation.page
    shortcuts = page.get_by_role("dialog", name="Keyboard shortcuts")
    conversation.box.press_sequentially("gi?")
    expect(conversation.box).to_have_value("gi?")

    page.keyboard.press("Escape")
    page.keyboard.press("?")
    expect(shortcuts).to_be_visible()
    assert barriers_in_every_look(page) == []
    page.keyboard.press("Escape")
    page.keyboard.press("c")
    expect(conversation.box).to_be_focused()
    expect(conversation.box).to_have_value("gi?")

    page.keyboard.press("Escape")
    with page.expect_navigation(url=re.compile("/inbox/$")):
        page.keyboard.type("gi")
    button(page, "Keyboard shortcuts").click()
    button(shortcuts, "Close").click()
    expect(button(page, "Keyboard shortcuts")).to_be_focused()
