import re

import pytest
from django.core.management import CommandError, call_command
from django.test import Client

from apps.accounts.models import Token


def create(person, name="laptop"):
    page = person.press("/accounts/tokens/", name=name).text
    return re.search(r"agentchat_[\w-]{40,}", page)[0]


def revoke(person, name="laptop"):
    person.press(f"/accounts/tokens/{Token.objects.get(name=name).pk}/revoke/")


def status(secret):
    return Client().get("/v1/contexts", headers={"Authorization": f"Bearer {secret}"}).status_code


def test_token_is_shown_once_and_only_its_digest_is_kept(owner):
    secret = create(owner)

    assert status(secret) == 200
    assert secret not in owner.browser.get("/accounts/").text
    assert secret.removeprefix("agentchat_") not in str(list(Token.objects.values()))
    assert status(Token.objects.get(name="laptop").digest) == 401


def test_only_its_owner_revokes_a_token(owner, stranger):
    secret = create(owner)

    revoke(stranger)
    assert status(secret) == 200
    revoke(owner)
    assert status(secret) == 401


def test_inactive_user_is_shut_out(owner):
    owner.user.is_active = False
    owner.user.save()

    assert owner.call("GET", "/v1/contexts").status_code == 401
    assert owner.browser.get("/v1/contexts").status_code == 401
    with pytest.raises(CommandError, match="no active user named 'owner'"):
        call_command("create_token", "owner")


@pytest.mark.parametrize("name", ["", "a\0b", "x" * 101])
def test_bad_name_is_refused(owner, name):
    response = owner.press("/accounts/tokens/", name=name)

    assert response.status_code == 400
    assert "Token name" in response.text
