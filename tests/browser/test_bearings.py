"""Keeping one's bearings: in a long sidebar, in a long form, and after an outage."""

from playwright.sync_api import expect

from .chromium import PHONE
from .pages import Conversation, problem, type_fields


def test_a_long_list_shows_the_open_conversation_and_leaves_the_inbox_in_sight(page, product):
    page.set_viewport_size({"width": 1280, "height": 600})
    oldest, *_ = [Conversation.start(page, product) for _ in range(7)]

    page.goto(oldest.url)

    expect(page.locator(f"#link-{oldest.id}")).to_be_in_viewport(ratio=1)
    expect(page.get_by_role("link", name="Inbox")).to_be_in_viewport(ratio=1)
    page.goto("/calendar/settings/")
    expect(page.locator("#sidebar [aria-current]")).to_have_text("Calendar")


def test_a_refusal_below_the_fold_comes_into_view(page, window):
    window.allow_status(400)
    page.set_viewport_size(PHONE["viewport"])
    page.goto("/")
    expect(page.get_by_label("Folder or git URL")).to_be_focused()

    type_fields(page, "~/nowhere")

    expect(problem(page)).to_be_in_viewport(ratio=1)


def test_after_an_outage_the_page_stops_saying_that_the_server_is_gone(page, product, window):
    window.allow("ERR_FAILED|Failed to fetch")
    sockets = []
    page.route_web_socket("**/ws/**", lambda ours: sockets.append((ours, ours.connect_to_server())))
    conversation = Conversation.start(page, product)
    conversation.ask("Hello")
    page.route("**/{send,files}/", lambda request: request.abort())
    conversation.box.fill("Still there?")
    conversation.box.press("Enter")
    conversation.show("Files")
    expect(problem(page)).to_contain_text(["can’t be reached"] * 2)
    expect(conversation.files.get_by_text("Loading…")).to_be_hidden()

    page.unroute_all()
    sockets[-1][0].close(code=1000)

    expect(problem(conversation.composer)).to_contain_text("the server is back")
    expect(conversation.box).to_have_value("Still there?")
    expect(conversation.files.get_by_role("navigation")).to_have_text("Workspace")
    expect(problem(conversation.files)).to_have_count(0)
