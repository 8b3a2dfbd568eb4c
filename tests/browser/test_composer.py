"""`@` and `/` in the message box, and the choice of a model."""

from playwright.sync_api import expect

from tests.support.gitserver import put

from .chromium import PHONE
from .pages import Conversation, button, log_in, problem
from .probes import Unhurried, barriers

FILES = dict.fromkeys(["cart.py", "carton.py", "my docs/q1 report.md"], "")


def offers(page):
    return page.get_by_role("listbox").get_by_role("option")


def test_paths_are_completed_by_keyboard(conversation):
    page, keys = conversation.page, conversation.page.keyboard
    put(conversation.workspace, FILES)

    keys.type("Ask me@cart about @cart")
    expect(offers(page)).to_have_text(["cart.py", "carton.py"])
    keys.press("ArrowDown")
    expect(conversation.box).to_have_attribute("aria-activedescendant", "offer-2")
    assert barriers(page) == []
    keys.press("Enter")
    keys.type("and @my d")
    expect(offers(page)).to_have_text(["my docs/", "my docs/q1 report.md"])
    keys.press("Tab")
    expect(offers(page)).to_have_text(["my docs/q1 report.md"])
    keys.press("Enter")
    keys.type("not @c")
    expect(offers(page).first).to_have_text("cart.py")
    keys.press("Escape")
    keys.type("a")
    keys.press("Enter")

    sent = 'Ask me@cart about @carton.py and @"my docs/q1 report.md" not @ca'
    expect(conversation.thread.locator(".typed")).to_have_text(sent)


def test_the_enter_that_ends_a_composition_chooses_nothing(conversation):
    page = conversation.page
    put(conversation.workspace, {"資料.txt": ""})
    method = page.context.new_cdp_session(page)
    page.keyboard.insert_text("これは＠")
    method.send(
        "Input.imeSetComposition", {"text": "しりょう", "selectionStart": 4, "selectionEnd": 4}
    )
    method.send("Input.imeSetComposition", {"text": "資料", "selectionStart": 2, "selectionEnd": 2})
    expect(offers(page)).to_have_text(["資料.txt"])

    enter = {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 229}
    method.send("Input.dispatchKeyEvent", enter)
    page.keyboard.insert_text("資料")

    box = conversation.composer.locator("textarea")
    expect(box).to_have_value("これは＠資料")
    page.keyboard.press("Enter")
    expect(box).to_have_value("これは@資料.txt ")


def test_a_template_is_chosen_by_touch_and_a_refusal_keeps_the_text(open_window, product, model):
    window = open_window(**PHONE)
    window.allow_status(409)
    log_in(page := window.tab(), "admin")
    conversation = Conversation.start(page, product)
    model.say(reply := Unhurried("Word. " * 2000))
    conversation.send("Go on.")

    conversation.box.fill("/re")
    offers(page).filter(has_text="release notes").tap()
    expect(problem(conversation.composer)).to_contain_text("hasn't finished")
    expect(conversation.box).to_have_value("/re")
    reply.finish()
    conversation.settle()
    conversation.box.fill("/rel")
    offers(page).filter(has_text="release notes").tap()

    expect(conversation.plans).to_have_count(1)
    expect(conversation.box).to_have_value("")


def test_a_model_is_chosen_at_the_start_and_changed_later(page, product, model):
    page.goto("/")
    page.get_by_label("Model", exact=True).select_option("claude-opus-5-6")
    with page.expect_navigation():
        button(page, "Start").click()
    conversation = Conversation(page, product)
    other = conversation.in_new_tab()

    button(page, "Model: opus-5-6").click()
    page.get_by_label("Effort").select_option("low")
    expect(button(other.page, "Model: opus-5-6 · low")).to_be_visible()
    expect(other.page.get_by_label("Effort")).to_have_value("low")
    assert barriers(page) == []
    page.keyboard.press("Escape")
    conversation.ask("Hello.")

    body = model.requests[-1].body
    assert (body["model"], body["output_config"]) == ("claude-opus-5-6", {"effort": "low"})
