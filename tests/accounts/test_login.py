from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.db.models import F
from django.test import Client

from apps.accounts.models import User
from tests.support.chat import PASSWORD

LOGIN = "/accounts/login/"
NEW_PASSWORD = "a-longer-new-phrase"


def log_in(name, password=PASSWORD, door=LOGIN):
    browser = Client()
    return browser, browser.post(door, {"username": name, "password": password})


def gets_in(*args):
    browser, _ = log_in(*args)
    return browser.get("/").status_code == 200


def fail(times, name, door=LOGIN):
    return [log_in(name, "wrong", door)[1] for _ in range(times)][-1]


def change_password(person, old, new):
    fields = {"old_password": old, "new_password1": new, "new_password2": new}
    return person.browser.post("/accounts/password/", fields)


def test_only_the_right_password_gets_in(owner):
    assert gets_in("owner")
    assert not gets_in("owner", "wrong")


@pytest.mark.parametrize("name", ["", "own\0er", "x" * 5000])
def test_impossible_name_gets_the_form_again(owner, name):
    assert log_in(name)[1].context["form"].errors


@pytest.mark.parametrize("door", [LOGIN, "/admin/login/"])
def test_repeated_failures_lock_both_doors_to_that_user(administrator, stranger, door):
    last = fail(5, "administrator", door)

    assert last.status_code == 429
    assert "locked" in last.text
    assert not gets_in("administrator")
    assert not gets_in(" administrator ")
    assert not gets_in("administrator", PASSWORD, "/admin/login/")
    assert gets_in("stranger")


def test_lock_out_ends_by_itself(owner):
    fail(5, "owner")

    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=16))

    assert gets_in("owner")


def test_success_forgives_earlier_failures(owner):
    fail(4, "owner")
    log_in("owner")
    fail(4, "owner")

    assert gets_in("owner")


def test_logout_takes_a_post(owner):
    assert owner.browser.get("/accounts/logout/").status_code == 405

    owner.browser.post("/accounts/logout/")

    assert owner.browser.get("/").url.startswith(LOGIN)


def test_new_password_ends_other_sessions(owner):
    other, _ = log_in("owner")

    change_password(owner, PASSWORD, NEW_PASSWORD)

    assert owner.browser.get("/").status_code == 200
    assert other.get("/").status_code == 302
    assert gets_in("owner", NEW_PASSWORD)
    assert not gets_in("owner")


@pytest.mark.parametrize(("old", "new"), [("wrong", NEW_PASSWORD), (PASSWORD, "12345678")])
def test_refused_change_keeps_the_password(owner, old, new):
    assert change_password(owner, old, new).context["form"].errors
    assert gets_in("owner")


def test_admin_adds_users_but_deletes_none(administrator):
    fields = {"username": "grace", "password1": PASSWORD, "password2": PASSWORD}
    administrator.browser.post("/admin/accounts/user/add/", fields)
    page = f"/admin/accounts/user/{User.objects.get(username='grace').pk}"

    assert administrator.browser.post(f"{page}/delete/", {"post": "yes"}).status_code == 403
    assert gets_in("grace")
