"""The admin's drawings, which only a browser can judge."""

from playwright.sync_api import expect

from tests.support import Reply
from tests.support.plans import exact, plan_call

from .pages import Conversation, button
from .probes import barriers_in_every_look

MARKUP = "<img src=x id=planted onerror=alert(1)>"


def test_a_plan_and_the_dashboard_are_drawn_within_the_policy(page, product, model):
    conversation = Conversation.start(page, product, role="planner")
    first = exact("a", "list_dir") | {"action": MARKUP}
    steps = first, exact("b", "list_dir", ["a"]), exact("c", "read_file", ["a"], path="absent")
    model.say(Reply(plan_call(*steps, goal="Draw the graph")))
    conversation.ask("Work it out")
    button(conversation.plans, "Execute plan").click()
    expect(conversation.messages.last).to_have_text("Done.")

    page.goto("/admin/plans/plan/?q=draw")
    page.get_by_role("link", name="Draw the graph").click()

    nodes = page.get_by_role("region", name="Dependency graph").get_by_role("link")
    expect(nodes).to_have_count(3)
    a, b, c = (node.locator("rect").bounding_box() for node in nodes.all())
    assert a["x"] + a["width"] < b["x"] == c["x"]
    assert b["y"] + b["height"] < c["y"]
    nodes.last.click()
    expect(page.locator(":target")).to_contain_text("3. Do c Failed")
    expect(page.locator("#planted")).to_have_count(0)
    assert barriers_in_every_look(page) == []
    page.goto("/admin/metrics/dashboard/")
    expect(
        page.get_by_role("region", name="Time to first token").locator("rect").first
    ).to_be_visible()
    assert barriers_in_every_look(page) == []
    page.goto("/admin/contexts/message/?q=absent")
    assert barriers_in_every_look(page) == []
