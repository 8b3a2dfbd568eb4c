"""An administrator turns the web tools on, and a reply shows its sources."""

from playwright.sync_api import expect

from tests.support import Reply
from tests.support.replies import WebCall, cited

from .pages import Conversation, button
from .probes import barriers_in_every_look

URL = "https://docs.example.com/tides"


def test_from_the_switch_to_a_cited_answer(window, page, product, model):
    page.goto("/setup/")
    card = page.locator("#web-tools")
    expect(card.get_by_role("status")).to_have_text("Off")
    card.get_by_role("checkbox").check()
    button(card, "Turn web tools on").click()
    expect(card.get_by_role("status")).to_have_text("On")
    try:
        assert barriers_in_every_look(page) == []
        chat = Conversation.start(window.tab(), product)
        search = WebCall("web_search", {"query": "tide tables"})
        fetch = WebCall("web_fetch", {"url": "https://tides.example.org/today"})
        calls = (search, search.found(URL), fetch, fetch.failed("url_not_accessible"))
        model.say(Reply(*calls, "High tide is ", cited("at six.", URL, "Tide tables for 2027")))
        chat.ask("When is high tide?")

        expect(chat.thread.get_by_role("link", name="Tide tables")).to_have_attribute("href", URL)
        chat.show("Activity")
        expect(chat.calls).to_contain_text(["tide tables", "tides.example.org"])
        chat.calls.last.locator("summary").click()
        expect(chat.calls.last).to_contain_text("The page could not be loaded.")
        assert barriers_in_every_look(chat.page) == []
    finally:
        button(card, "Turn web tools off").click()
        expect(card.get_by_role("status")).to_have_text("Off")
