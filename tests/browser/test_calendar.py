import pytest
from playwright.sync_api import expect

from tests.support.product import Product
from tests.support.radicaleserver import PASSWORD, USERNAME, Radicale

from .pages import button, log_in, problem
from .probes import barriers, barriers_in_every_look

EVENTS = {
    "review": "SUMMARY:Design review\nDTSTART:20270322T080000Z\nDURATION:PT2H\nLOCATION:Room 1",
    "call": "SUMMARY:<b>Call</b>\nDTSTART:20270322T090000Z\nDURATION:PT1H",
    "sync": "SUMMARY:Sync\nDTSTART:20270323T120000Z\nDURATION:PT15M\nRRULE:FREQ=DAILY;COUNT=3",
    "trip": "SUMMARY:Trip\nDTSTART;VALUE=DATE:20270325\nDTEND;VALUE=DATE:20270327",
    "long": f"SUMMARY:{'long' * 40}\nDTSTART:20270328T120000Z\nDURATION:PT90M",
}


@pytest.fixture
def radicale(tmp_path):
    with Radicale(tmp_path) as server:
        server.make_calendar("Work")
        for uid, event in EVENTS.items():
            server.put(uid, event)
        yield server


@pytest.fixture
def product(tmp_path, model, radicale):
    with Product(tmp_path, model.url, AGENTCHAT_CALDAV_SERVERS=radicale.url) as product:
        product.add_user("user")
        yield product


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


def test_a_user_connects_a_calendar_and_reads_its_weeks(open_window, radicale):
    window = open_window(timezone_id="Europe/Berlin")
    window.allow_status(502)
    page = window.tab()
    log_in(page, "user")
    link(page, "Calendar").click()
    expect(page.get_by_text("Europe/Berlin")).to_be_visible()
    expect(page.get_by_text("No events this week.")).to_be_visible()

    link(page, "Settings").click()
    page.get_by_label("Username").fill(USERNAME)
    page.get_by_label("Password").fill("wrong")
    button(page, "Check and connect").click()
    expect(problem(page)).to_contain_text("refused the username or the password")
    page.get_by_label("Password").fill(PASSWORD)
    button(page, "Check and connect").click()
    expect(page.get_by_text("Connected", exact=True)).to_be_visible()
    page.get_by_label("Time zone").select_option("Europe/London")
    button(page, "Save the zone").click()
    expect(page.get_by_text("Saved.")).to_be_visible()
    assert barriers(page) == []

    page.goto("/calendar/?week=2027-03-17")
    link(page, "Next week").click()
    review, call = (
        button(page, "Design review 08:00–10:00"),
        button(page, "<b>Call</b> 09:00–10:00"),
    )
    left, right = review.bounding_box(), call.bounding_box()
    assert left["x"] + left["width"] <= right["x"]
    assert left["y"] < right["y"]
    assert left["y"] + left["height"] == pytest.approx(right["y"] + right["height"])
    expect(page.get_by_role("region", name="Sunday 28 March")).to_contain_text("Clocks go forward")
    assert barriers_in_every_look(page) == []

    review.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("Room 1")
    page.keyboard.press("Escape")
    expect(review).to_be_focused()
    link(page, "Today").click()
    expect(page.locator("[aria-current=date]")).to_be_visible()
