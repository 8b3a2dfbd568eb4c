"""Sockets that die without a word, answers that get lost, and what the composer keeps."""

import pytest
from playwright.sync_api import expect

from tests.support import Call, Reply
from tests.support.waiting import eventually

from .chromium import PHONE
from .pages import Conversation, button, problem, upload
from .probes import Recording, Unhurried, barriers

LOST = "The connection is lost. Reconnecting…"
KEPT_FILES = """() => new Promise((done) => {
  indexedDB.open("attachments").onsuccess = ({ target: { result } }) => {
    const request = result.transaction("attachments").objectStore("attachments").count();
    request.onsuccess = () => done(request.result);
  };
})"""
GIVE = """(target, [type, name, text]) => {
  const data = new DataTransfer();
  data.items.add(new File([`inside ${name}`], name));
  if (text) data.setData("text/plain", text);
  const options = { bubbles: true, cancelable: true, dataTransfer: data, clipboardData: data };
  target.dispatchEvent(new (type === "drop" ? DragEvent : ClipboardEvent)(type, options));
}"""


class Line:
    """Carries a page's sockets. Those that are cut stay open, and nothing comes through."""

    def __init__(self, page):
        self.opened, self._cut, self.heard = 0, 0, []
        page.route_web_socket("**/ws/**", self._connect)

    def cut(self, *, for_good=False):
        self._cut = float("inf") if for_good else self.opened

    def _connect(self, ours):
        number = self.opened = self.opened + 1

        def pass_on(message):
            if number > self._cut:
                self.heard.append(message)
                ours.send(message)

        ours.connect_to_server().on_message(pass_on)

    def wait_until_live(self, page):
        eventually(lambda: page.evaluate("true") and len(self.heard) > 1, "a pong and an update")


def let_time_pass(page, until):
    eventually(lambda: page.clock.fast_forward(5000) or until(), "the page to notice")


@pytest.fixture
def own_page(open_window, window):
    """In a window of its own, as a clock that is moved stays so for the whole window."""
    page = open_window(storage_state=window.context.storage_state()).tab()
    page.clock.install()
    return page


def test_a_silent_socket_is_noticed_and_replaced(own_page, product, model):
    line = Line(own_page)
    conversation = Conversation.start(own_page, product)
    model.say(reply := Unhurried("word " * 1500, "The end."))
    conversation.send("Tell me")
    expect(conversation.draft).to_contain_text("word")
    notes = Recording(conversation.connection)

    line.cut()
    reply.finish()
    let_time_pass(own_page, until=lambda: LOST in notes.states())

    expect(conversation.messages).to_have_text(["Tell me", "word " * 1500 + "The end."])
    expect(conversation.connection).to_be_empty()
    expect(conversation.progress).to_have_text("")
    expect(conversation.draft).to_have_text("")


def test_a_message_shows_although_no_socket_works(own_page, product):
    line = Line(own_page)
    conversation = Conversation.start(own_page, product)
    line.wait_until_live(own_page)
    line.cut(for_good=True)

    conversation.box.fill("Anyone there?")
    conversation.box.press("Enter")
    expect(conversation.box).to_have_value("")
    eventually(lambda: "Done." in own_page.request.get(conversation.url).text(), "the reply")
    let_time_pass(own_page, until=conversation.connection.text_content)

    expect(conversation.messages).to_have_text(["Anyone there?", "Done."])
    expect(conversation.connection).to_have_text(LOST)


def test_the_inbox_notices_a_silent_socket(own_page, conversation, model):
    line = Line(own_page)
    own_page.goto("/inbox/")
    line.wait_until_live(own_page)
    notes = Recording(own_page.locator("#inbox-connection"))
    line.cut()
    model.say(Reply(Call("ask_user", question="Tea or coffee?")))
    conversation.ask("Choose")

    let_time_pass(own_page, until=lambda: LOST in notes.states())

    expect(own_page.get_by_role("link", name="Tea or coffee?")).to_be_visible()


def test_a_long_card_arrives_and_opens_at_its_head_on_a_phone(page, product, model):
    page.set_viewport_size(PHONE["viewport"])
    conversation = Conversation.start(page, product, autonomy="ask")
    content = "".join(f"<{number}>\n" for number in range(3000))
    model.say(Reply(Call("create_file", path="long.txt", content=content), delta_size=5000))

    conversation.ask("Write it")

    card = conversation.questions
    expect(card.get_by_role("heading")).to_be_in_viewport(ratio=1)
    with page.expect_navigation():
        card.get_by_role("link", name="See the whole diff").click()
    expect(page.locator("pre")).to_contain_text("+<2999>")
    assert barriers(page) == []
    with page.expect_navigation():  # Deny works only once the page's scripts have loaded
        page.get_by_role("link", name="Back to the card").click()
    button(card, "Deny").click()
    expect(conversation.messages).to_have_text(["Write it", "Done."])
    expect(card).to_contain_text("Denied")


def test_the_sidebar_follows_another_conversation(conversation, product, model):
    model.say(reply := Unhurried("word " * 1500), Reply(Call("ask_user", question="Which?")))
    conversation.send("Tell me")
    other = Conversation.start(conversation.page.context.new_page(), product)
    mark = other.page.locator(f"#link-{conversation.id}").get_by_role("img")
    expect(mark).to_have_accessible_name("Running")

    reply.finish()
    expect(mark).to_have_count(0)

    conversation.send("Ask me")
    expect(mark).to_have_accessible_name("Waiting")


def test_a_message_whose_answer_was_lost_is_not_offered_again(conversation, window):
    window.allow("ERR_FAILED|Failed to fetch")
    page = conversation.page
    page.route("**/send/", lambda request: (request.fetch(), request.abort()))
    page.route("**/sent/*", lambda request: request.abort())
    conversation.box.fill("Only once")
    conversation.box.press("Enter")
    expect(problem(conversation.composer)).to_contain_text("can’t be reached")
    page.unroute("**/send/")

    page.reload()
    expect(conversation.box).to_have_value("Only once")
    conversation.box.press("Enter")
    expect(conversation.box).to_have_value("")
    conversation.settle()

    page.route("**/send/", lambda request: (request.fetch(), request.abort()))
    conversation.box.fill("And this")
    conversation.box.press("Enter")
    expect(problem(conversation.composer)).to_contain_text("can’t be reached")
    page.unroute_all(behavior="ignoreErrors")
    page.reload()
    expect(conversation.box).to_have_value("")
    expect(conversation.thread.locator(".typed")).to_have_text(["Only once", "And this"])


def test_dropped_and_pasted_files_outlast_a_reload(conversation):
    page, chips = conversation.page, conversation.composer.get_by_role("listitem")
    conversation.attach(upload("unwanted.txt"))
    conversation.box.evaluate(GIVE, ["drop", "dropped.txt", ""])
    conversation.box.evaluate(GIVE, ["paste", "pasted.txt", "/home/ada/pasted.txt"])
    conversation.box.evaluate(GIVE, ["paste", "image.png", "1\t2"])
    button(page, "Remove unwanted.txt").click()
    eventually(lambda: page.evaluate(KEPT_FILES) == 2)

    page.reload()

    expect(chips).to_have_text(["dropped.txt", "pasted.txt"])
    conversation.ask("Read these")
    saved = {
        file.name: file.read_text() for file in conversation.workspace.glob("attachments/*.txt")
    }
    assert saved == {"dropped.txt": "inside dropped.txt", "pasted.txt": "inside pasted.txt"}
    eventually(lambda: page.evaluate(KEPT_FILES) == 0)
