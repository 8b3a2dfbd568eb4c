import pytest
from django.core.exceptions import ValidationError

from apps.accounts.models import User
from tests.support.chat import Person


def zone(person):
    return person.call("GET", "/v1/me").json()["timezone"]


def test_only_the_first_browser_with_a_real_zone_sets_it(db):
    person = Person("new")
    for sent, kept in [("../x", "UTC"), ("Asia/Tokyo", "Asia/Tokyo"), ("UTC", "Asia/Tokyo")]:
        person.browser.cookies["agentchat_zone"] = sent
        person.browser.get("/accounts/")
        assert zone(person) == kept


def test_a_zone_is_taken_as_typed(me):
    assert me.call("PATCH", "/v1/me", {"timezone": " america/new york "}).status_code == 200
    assert zone(me) == "America/New_York"


@pytest.mark.parametrize("name", ["Berlin", "Europe", "localtime", "\x00"])
def test_what_is_no_zone_is_refused_everywhere(db, name):
    person = Person("new")

    assert "not a time zone" in person.call("PATCH", "/v1/me", {"timezone": name}).json()["error"]
    assert person.press("/calendar/settings/zone/", timezone=name).status_code == 400
    with pytest.raises(ValidationError, match="not a time zone"):
        User(username="a", password="a", timezone=name).full_clean()


def test_the_admin_shows_the_zone(me, admin_client):
    assert "Europe/Berlin" in admin_client.get(f"/admin/accounts/user/{me.user.pk}/change/").text
