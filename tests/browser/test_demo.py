import signal

from playwright.sync_api import expect

from apps.demo.scenes import answer, meeting, planning
from tests.demo.process import Demo

from .chromium import Window
from .pages import Conversation, button
from .probes import barriers


def test_suggestions_lead_from_the_link_to_a_tested_fix_and_a_meeting(browser, tmp_path):
    with Demo(tmp_path) as demo:
        window = Window(browser, demo.url)
        page = window.tab(demo.link)
        tour, guide = Conversation(page, demo), page.get_by_role("region", name="Tour")
        here = guide.locator("[aria-current]")

        button(guide, answer.PROMPT).click()
        expect(tour.messages.last).to_contain_text("return [total // people] * people")
        expect(tour.messages.filter(has_text="Let me")).to_have_count(0)
        expect(guide).to_be_focused()

        button(guide, planning.PROMPT).click()
        page.get_by_role("radio", name="The first person pays").check()
        expect(here).to_have_text("Question")
        button(page, "Submit").click()

        expect(here).to_have_text("Refine")
        expect(button(guide, planning.REFINEMENT)).to_be_visible()
        assert barriers(page) == []
        button(guide, planning.REFINEMENT).click()
        expect(guide).to_contain_text("Press Rehearse")
        expect(page.get_by_role("link", name="What changed")).to_be_in_viewport()
        button(page, "Rehearse").click()
        expect(page.get_by_role("region", name="Rehearsal")).to_contain_text("Check passed")
        expect(guide).to_contain_text("press Execute")
        assert barriers(page) == []
        button(page, "Execute plan").click()

        expect(guide).to_contain_text("so it stopped at another file")
        expect(here).to_have_text("Scope")
        expect(tour.questions.last).to_contain_text("Outside the plan’s scope")
        button(page, "Deny").click()

        expect(tour.messages.last).to_contain_text("5 of 5 steps completed. All 5 tests pass.")
        tour.show("Changes")
        expect(tour.changes.get_by_role("heading", level=2)).to_contain_text("Stop losing cents")

        button(guide, meeting.PROMPT).click()
        details = {"Title": "Review", "Start": "2027-03-22T14:00", "Duration": "45"}
        for name, value in (details | {"Attendees": "team@example.com"}).items():
            tour.plans.last.get_by_label(name, exact=True).fill(value)
        button(page, "Execute plan").click()
        expect(tour.messages.last).to_contain_text("no mail server")
        expect(guide).to_contain_text("make run")
        guide.get_by_role("link", name="See the meeting").click()
        expect(button(page, "Review 14:00–14:45")).to_be_visible()
        page.go_back()

        button(guide, "Start over").click()
        expect(here).to_have_text("Answer")
        assert window.clear() == []
        demo.end(signal.SIGINT)

    assert list(demo.temp.iterdir()) == []
