"""The role selector, and autonomy."""

from playwright.sync_api import expect

from .pages import Conversation, button, problem
from .probes import barriers


def test_selector_shows_its_progress_and_other_tabs_follow(conversation):
    page, other = conversation.page, conversation.in_new_tab()
    selector, held = page.locator("#role"), []
    page.route("**/role/", lambda route: held.append(route), times=1)

    selector.locator("label", has_text="Planner").hover()
    tooltip = page.get_by_role("tooltip")
    expect(tooltip.get_by_role("listitem")).to_have_text(["Read files", "Read outside services"])
    expect(tooltip).to_contain_text("Ctrl + .")
    with page.expect_request("**/role/"):
        selector.locator("label", has_text="Planner").click()
    expect(selector.locator(".spin:visible")).to_have_count(1)
    expect(other.role("Actor")).to_be_checked()
    held[0].continue_()

    expect(selector.get_by_role("status")).to_have_text("The role is now planner.")
    expect(selector.locator(".spin:visible")).to_have_count(0)
    expect(other.role("Planner")).to_be_checked()


def test_shortcut_works_while_typing_and_a_failure_shows_the_real_role(conversation, window):
    page = conversation.page
    window.allow_status(503)
    page.keyboard.type("Half a")
    page.keyboard.press("Control+.")
    page.keyboard.type(" thought")
    expect(page.locator("#cursor")).to_have_attribute("data-role", "planner")
    expect(conversation.box).to_have_value("Half a thought")

    page.route("**/role/", lambda route: route.fulfill(status=503))
    page.keyboard.press("Control+.")

    expect(problem(page.locator("#role"))).to_contain_text("error 503")
    expect(conversation.role("Planner")).to_be_checked()


def test_a_switch_made_during_another_is_not_lost(conversation):
    page, held = conversation.page, []
    page.route("**/role/", lambda route: held.append(route), times=1)
    with page.expect_request("**/role/"):
        page.keyboard.press("Control+.")
    page.keyboard.press("Control+.")
    held[0].continue_()

    expect(page.locator("#role").get_by_role("status")).to_have_text("The role is now actor.")
    page.reload()
    expect(conversation.role("Actor")).to_be_checked()


def test_modes_are_chosen_at_the_start_and_autonomy_changes_later(page, product):
    page.goto("/")
    page.get_by_role("radio", name="Planner").check()
    page.get_by_role("radio", name="Auto").last.check()
    button(page, "Start").click()
    page.wait_for_url("**/contexts/*/")
    expect(Conversation(page, product).role("Planner")).to_be_checked()

    button(page, "Autonomy: Auto").click()
    page.get_by_role("radio", name="Asks before every change").check()

    expect(button(page, "Autonomy: Ask")).to_be_visible()
    assert barriers(page) == []
