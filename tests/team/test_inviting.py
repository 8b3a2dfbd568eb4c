import re

import pytest
from django.contrib.auth.models import Group
from django.test import Client
from django.utils import timezone

from apps.accounts.models import User
from apps.audit.models import Record
from apps.errors import Missing
from apps.team import invitations
from apps.team.models import Invitation
from tests.support.chat import PASSWORD


def invite(administrator, **fields):
    answer = administrator.press("/team/invitations/", note="Grace", **fields)
    return re.search(r"/team/join/[\w-]+/", answer.text)[0]


def join(link, name, password=PASSWORD, browser=None):
    form = {"username": name, "password1": password, "password2": password}
    return (browser or Client()).post(link, form, follow=True)


def test_a_link_is_shown_once_and_makes_one_ordinary_account(administrator):
    link = invite(administrator, group=(group := Group.objects.create(name="Interns")).pk)
    code = link.split("/")[-2]
    assert code not in administrator.browser.get("/team/").text + str(Invitation.objects.values())
    read_before = invitations.find(code)

    assert "already exists" in join(link, "ADMINISTRATOR").text
    assert "too short" in join(link, "grace", "abc").text
    assert "New conversation" in join(link, "grace").text

    grace = User.objects.get(username="grace")
    assert (grace.is_staff, grace.is_superuser, grace.groups.get()) == (False, False, group)
    assert "has been used" in join(link, "another").text
    with pytest.raises(Missing):
        invitations.accept(read_before, "another", PASSWORD)
    assert list(Record.objects.order_by("id").values_list("user__username", "action")) == [
        ("administrator", "invited"),
        ("grace", "joined"),
    ]
    record = f"/admin/audit/record/{Record.objects.last().pk}/change/"
    assert "Invitation for Grace" in administrator.browser.get(record).text


def test_a_link_that_no_longer_works_says_why(administrator):
    revoked, expired = invite(administrator), invite(administrator)
    administrator.press(f"/team/invitations/{Invitation.objects.first().pk}/revoke/")
    Invitation.objects.update(expires_at=timezone.now())

    for link, reason in [(revoked, "revoked"), (expired, "expired"), (expired[:-5] + "/", "whole")]:
        assert reason in Client().get(link).text
        assert join(link, "grace").status_code == 404
    assert User.objects.count() == 1
    assert "No invitation is open" in administrator.browser.get("/team/").text
