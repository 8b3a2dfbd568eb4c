from datetime import timedelta

import pytest
from django.contrib.auth import get_user
from django.contrib.auth.models import Group
from django.contrib.sessions.models import Session
from django.test import Client
from django.utils import timezone

from apps.accounts.models import Identity, ReviewRule, User
from apps.audit.models import Record
from apps.sign_on.claims import Claims

from .steps import link, refusal, sign_on


def test_a_newcomer_is_a_capped_member_without_a_password(provider, client):
    sign_on(provider, client, given_name="Ada", family_name="Lovelace")

    user = get_user(client)
    assert (user.username, user.email) == ("ada", "ada@example.com")
    assert (user.display_name, user.monthly_cap_usd) == ("Ada Lovelace", 50)
    assert not (user.is_staff or user.is_superuser or user.has_usable_password())
    assert Record.objects.get(user=user).subject == "Joined by single sign-on"
    assert "Change password" not in client.get("/accounts/").text
    assert "has no password" in client.get("/accounts/password/").text


def test_nobody_joins_before_the_first_administrator(provider, client):
    User.objects.all().delete()

    assert "no administrator yet" in refusal(sign_on(provider, client))
    assert not User.objects.exists()


def test_a_newcomer_cannot_slip_past_required_review(provider, client, settings):
    ReviewRule.objects.create(group=Group.objects.create(name="Juniors"))
    assert "NEW_USER_GROUPS must be set" in refusal(sign_on(provider, client))
    settings.AGENTCHAT_OIDC_NEW_USER_GROUPS = ["Junoirs"]
    assert "'Junoirs', which is no group" in refusal(sign_on(provider, client))

    settings.AGENTCHAT_OIDC_NEW_USER_GROUPS = ["Juniors"]
    sign_on(provider, client)

    assert get_user(client).needs_review


@pytest.mark.parametrize(
    ("claims", "said"),
    [
        ({"email_verified": False}, "no verified"),
        ({"email_verified": "false"}, "no verified"),
        ({"email": "ada@example.com@other.test"}, "no verified"),
        ({"email": "\u212aim@example.com"}, "no verified"),
        ({"email": "ada@notexample.com"}, "not in a domain"),
        ({"email": "ada@sub.example.com"}, "not in a domain"),
        ({"groups": "engineering-interns"}, "in no group"),
        ({"groups": None}, "in no group"),
    ],
)
def test_domains_and_groups_are_checked_at_every_login(provider, client, settings, claims, said):
    settings.AGENTCHAT_OIDC_GROUPS = ["engineering"]
    allowed = {"groups": ["sales", "engineering"]}
    assert sign_on(provider, Client(), **allowed).status_code == 302

    assert said in refusal(sign_on(provider, client, **allowed | claims))


def test_the_subject_decides_and_not_the_address(provider, client):
    sign_on(provider, Client())

    assert "linked to another sign-on" in refusal(sign_on(provider, client, "successor"))
    sign_on(provider, client, email="root@example.com")
    assert get_user(client).username == "ada"


def test_a_verified_address_links_the_account_that_has_it(provider, client):
    user = User.objects.create_user("lovelace", "Ada@Example.com")

    sign_on(provider, client)

    assert get_user(client) == user


@pytest.mark.parametrize(
    ("accounts", "verified", "said"),
    [
        ([{}], False, "has not verified"),
        ([{}], None, "has not verified"),
        ([{}, {"is_active": False}], True, "Several accounts"),
        ([{"is_staff": True}], True, "an administrator's"),
        ([{"is_active": False}], True, "deactivated"),
    ],
)
def test_a_doubtful_address_links_nothing(provider, client, settings, accounts, verified, said):
    settings.AGENTCHAT_OIDC_DOMAINS, settings.AGENTCHAT_OIDC_GROUPS = [], ["staff"]
    for number, fields in enumerate(accounts):
        User.objects.create_user(f"user{number}", "ada@example.com", **fields)

    assert said in refusal(sign_on(provider, client, email_verified=verified, groups=["staff"]))
    assert not Identity.objects.exists()


def test_an_unverified_address_is_not_stored_for_its_owner_to_be_linked_to(provider, settings):
    settings.AGENTCHAT_OIDC_DOMAINS, settings.AGENTCHAT_OIDC_GROUPS = [], ["staff"]
    settings.AGENTCHAT_OIDC_GROUPS_CLAIM = "roles"
    sign_on(provider, first := Client(), "impostor", email_verified=False, roles="staff")
    sign_on(provider, second := Client(), roles="staff")

    assert (get_user(first).username, get_user(first).email) == ("ada", "")
    assert get_user(second).username == "ada2"


def test_an_address_is_not_verified_by_another_ones_flag_or_by_a_personal_google_account():
    token = {"iss": "https://id.example.com", "sub": "1"}
    verified = {"email": "ada@example.com", "email_verified": True}
    google = token | verified | {"iss": "https://accounts.google.com"}

    assert Claims.read(token | {"email": "root@example.com"}, verified).email == "ada@example.com"
    assert not Claims.read(google, {}).is_verified
    assert Claims.read(google | {"hd": "example.com"}, {}).is_verified


def test_a_deactivated_user_is_logged_out_and_stays_out(provider, client):
    sign_on(provider, client)
    User.objects.filter(username="ada").update(is_active=False)

    assert client.get("/accounts/").status_code == 302
    assert "deactivated" in refusal(sign_on(provider, Client()))


def test_a_deactivated_user_without_an_address_gets_no_second_account(provider, client):
    sign_on(provider, Client(), "bob-1", email="bob@example.com")
    User.objects.create_user("lovelace", is_active=False)

    assert "every deactivated user needs an e-mail address" in refusal(sign_on(provider, client))
    assert sign_on(provider, Client(), "bob-1", email="bob@example.com").status_code == 302

    User.objects.filter(username="lovelace").update(email="ada@example.com")
    User.objects.filter(username="bob").update(email="", is_active=False)
    assert "has been deactivated" in refusal(sign_on(provider, client))
    assert sign_on(provider, client, "cy-1", email="cy@example.com").status_code == 302


def test_a_sign_on_ends_after_twelve_hours_however_it_is_used(provider, client):
    sign_on(provider, client)
    end = Session.objects.get().expire_date
    assert timedelta(hours=11) < end - timezone.now() <= timedelta(hours=12)

    client.get("/sign-on/")  # It saves the session.
    assert Session.objects.get().expire_date == end


def test_an_invited_user_is_sent_to_link_their_own_account(provider, client):
    user = User.objects.create_user("Ada")
    assert "already an account named ada" in refusal(sign_on(provider, client))

    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    assert link(provider, client)["Location"] == "/accounts/"
    sign_on(provider, later := Client())

    assert get_user(later) == user


def test_linking_takes_no_identity_that_is_taken_or_not_allowed(provider, client):
    sign_on(provider, Client())
    sign_on(provider, client, "bob-1", email="bob@example.com")

    assert "belongs to another account" in link(provider, client).text
    assert "linked to another sign-on" in link(provider, client, "bob-2").text
    assert "not in a domain" in link(provider, client, "bob-3", email="bob@other.test").text
    assert (get_user(client).username, Identity.objects.count()) == ("bob", 2)
