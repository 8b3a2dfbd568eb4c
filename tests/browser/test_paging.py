from playwright.sync_api import expect

from tests.support import Reply
from tests.support.plans import exact, plan_call

from .pages import Conversation, button

FILL = """
import sys
sys.path.insert(0, {root!r})
from apps.contexts.models import Context
from tests.support.history import fill
fill(Context.objects.get(pk={id!r}), 160)
"""
SCROLL_TO_TOP = """first => {
  document.getElementById("scroller").scrollTop = 0;
  return first.getBoundingClientRect().top;
}"""


def test_earlier_rows_load_without_moving_what_is_read(page, product, model, pytestconfig):
    chat = Conversation.start(page, product, role="planner")
    model.say(Reply(plan_call(exact("a", "create_file", path="a", content="text"))), Reply("Made."))
    chat.ask("Plan it.")
    script = FILL.format(root=str(pytestconfig.rootpath), id=chat.id)
    assert product.command("shell", "-c", script).returncode == 0
    page.reload()
    filled = chat.messages.filter(has_text="The parser")
    expect(filled).to_have_count(50)
    expect(chat.plans).to_be_in_viewport()

    first = filled.filter(has_text="Message 110.")
    top = first.evaluate(SCROLL_TO_TOP)
    expect(filled).to_have_count(100)
    assert abs(first.bounding_box()["y"] - top) < 2

    chat.thread.press("Home")
    expect(filled).to_have_count(150)
    button(page, "Show earlier calls").press("Enter")
    expect(chat.calls).to_have_count(81)
    expect(chat.activity).to_be_focused()

    without_card = chat.in_new_tab()
    without_card.plans.evaluate("card => card.remove()")
    chat.plans.get_by_role("button", name="Execute").click()
    expect(without_card.messages.last).to_have_text("Made.")

    link = f"{chat.url}#{chat.plans.get_attribute('id')}"
    page.goto("/plans/")
    page.goto(link)
    expect(chat.plans).to_be_in_viewport()
    expect(filled).to_have_count(160)
