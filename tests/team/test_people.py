from decimal import Decimal

import pytest
from django.test import Client

from apps.audit.models import Record
from apps.calendars import feeds
from apps.runs.models import Run
from apps.runs.services import allowances
from apps.team.forms import NewcomerForm
from tests.support import Call, Reply
from tests.support.chat import PASSWORD, Person
from tests.support.plans import exact
from tests.support.waiting import eventually


def on_the_team_page(administrator, person, active):
    action = "reactivate" if active else "deactivate"
    return administrator.press(f"/team/people/{person.user.pk}/{action}/")


def in_the_admin(administrator, person, active, **fields):
    form = {"username": person.user.username, "date_joined_0": "2026-01-01"}
    form |= {"date_joined_1": "12:00", **fields} | ({"is_active": "on"} if active else {})
    return administrator.browser.post(f"/admin/accounts/user/{person.user.pk}/change/", form)


@pytest.mark.parametrize("set_active", [on_the_team_page, in_the_admin])
def test_deactivation_ends_everything_and_reactivation_revives_nothing(
    administrator, owner, stranger, model, listen, set_active
):
    model.say(Reply(Call("ask_user", question="Go on?")), Reply("Alpha ", fault="stall"))
    (waiting := owner.chat()).ask("One")
    owner.chat().send("Two")
    eventually(lambda: len(model.requests) == 2)
    sockets = [listen(owner), listen(owner, f"/ws{waiting.url}")]
    feed = f"/calendar/feed/{feeds.secret(owner.user)}.ics"

    set_active(administrator, owner, False)

    assert [socket.read_to_close()[1] for socket in sockets] == [4401, 4401]
    eventually(lambda: not Run.objects.unfinished().exists())
    assert list(Run.objects.values_list("outcome", flat=True)) == ["stopped", "stopped"]
    assert stranger.browser.get("/inbox/").status_code == 200

    set_active(administrator, owner, True)

    assert owner.browser.get("/inbox/").status_code == 302
    assert owner.call("GET", "/v1/me").status_code == 401
    assert Client().get(feed).status_code == 404
    owner.browser.post("/accounts/login/", {"username": "owner", "password": PASSWORD})
    assert owner.browser.get(waiting.url).status_code == 200
    assert list(Record.objects.order_by("id").values_list("user", "action", "subject")) == [
        (administrator.user.pk, action, "owner") for action in ("deactivated", "reactivated")
    ]


def test_an_administrator_cannot_lock_themselves_out(administrator):
    assert "deactivate yourself" in on_the_team_page(administrator, administrator, False).text
    rights = {"is_staff": "on", "is_superuser": "on"}
    for active, kept in [(False, rights), (True, {"is_staff": "on"})]:
        assert "from yourself" in in_the_admin(administrator, administrator, active, **kept).text
    assert in_the_admin(administrator, administrator, True, **rights).status_code == 302
    assert administrator.browser.get("/team/").status_code == 200


def test_a_deactivated_administrators_invitations_end(administrator):
    other = Person("other", is_superuser=True)
    assert "Grace" in other.press("/team/invitations/", note="Grace").text
    on_the_team_page(administrator, other, False)
    assert "No invitation is open" in administrator.browser.get("/team/").text


def test_a_review_that_a_deactivation_strands_is_explained(
    administrator, propose, owner, stranger, listen
):
    plan = propose(exact("a", "create_file", path="a.txt", content="x"))
    plan.post("reviewers", username="stranger")
    socket = listen(owner)

    on_the_team_page(administrator, stranger, False)

    assert "stranger can no longer answer" in plan.post("execute").json()["error"]
    socket.read_count(1)
    assert "stranger can no longer answer" in owner.browser.get("/inbox/").text
    assert plan.post("execute").status_code == 409
    owner.call("DELETE", f"{plan.path}/reviewers")
    assert [item["kind"] for item in owner.call("GET", "/v1/inbox").json()["items"]] == ["proposed"]

    plan.post("reviewers", username="administrator")
    socket.read_count(0)
    on_the_team_page(administrator, owner, False)
    assert administrator.call("GET", "/v1/inbox").json()["items"] == []


def test_a_form_on_a_page_words_a_bound_plainly(db):
    page = NewcomerForm({"username": "a" * 151}).render()
    assert "It can have at most 150 characters." in page
    assert "Ensure" not in page


def test_limits_are_set_as_people_type_them(administrator, owner):
    def set_limits(cap, runs):
        path = f"/team/people/{owner.user.pk}/limits/"
        answer = administrator.press(path, monthly_cap_usd=cap, max_runs=runs)
        owner.user.refresh_from_db()
        return answer.text, (owner.user.monthly_cap_usd, owner.user.max_runs)

    allowances.charge(owner.user.pk, Decimal("12.5"))
    assert "$12.50" in administrator.browser.get("/team/").text
    assert set_limits("$1,000.50", " 3 ")[1] == (kept := (Decimal("1000.5"), 3))
    for cap, runs in [("lots", "1"), ("-1", "1"), ("0.001", "1"), ("9" * 40, "1"), ("5", "0")]:
        problem, limits = set_limits(cap, runs)
        assert problem.startswith("Monthly cap:" if runs == "1" else "Runs at once:")
        assert limits == kept
    assert set_limits("5", "1001")[0] == "Runs at once: It must be at most 1,000."
    assert set_limits("0.001", "1")[0] == "Monthly cap: It can have at most 2 decimal places."
    assert set_limits("0", "")[1] == (0, None)
    assert set_limits("", "")[1] == (None, None)
