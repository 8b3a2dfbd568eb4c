import base64
import hashlib
from urllib.parse import parse_qsl, urlsplit

import pytest
import requests
from cryptography.hazmat.primitives.asymmetric import rsa
from django.contrib.auth import get_user
from django.test import Client

from apps.sign_on import provider as flow
from tests.support.sign_on import Provider

from .steps import authorize, refusal, sign_on

DISCOVERY = "/.well-known/openid-configuration"


@pytest.mark.parametrize(
    ("wanted", "reached"),
    [("/inbox/?a=1&b=2", "/inbox/?a=1&b=2"), ("//other.test/", "/"), ("javascript:1", "/")],
)
def test_next_is_followed_only_within_the_site(provider, client, wanted, reached):
    assert sign_on(provider, client, next=wanted)["Location"] == reached


def test_the_code_is_exchanged_with_the_verifier_of_its_challenge(provider, client):
    url = client.get("/sign-on/")["Location"]
    client.get(authorize(provider, url))

    digest = hashlib.sha256(dict(provider.asked)["/oauth2/token"]["code_verifier"].encode())
    challenge = base64.urlsafe_b64encode(digest.digest()).decode().rstrip("=")
    assert dict(parse_qsl(urlsplit(url).query))["code_challenge"] == challenge
    assert [path for path, _ in provider.asked].count(DISCOVERY) == 1


def test_a_callback_works_once_in_time_and_in_its_own_browser(provider, client, monkeypatch):
    first, second = (authorize(provider, client.get("/sign-on/")["Location"]) for _ in range(2))

    assert "Start again" in refusal(Client().get(first), 400)
    assert [client.get(first).status_code for _ in range(2)] == [302, 400]
    monkeypatch.setattr(flow, "ATTEMPT_SECONDS", 0)
    assert "too old" in client.get(second).text
    assert get_user(client).username == "ada"


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"iss": "https://other.test"}, "Invalid issuer"),
        ({"aud": "another-client"}, "Audience doesn't match"),
        ({"azp": "another-client"}, "another client"),
        ({"exp": 1}, "expired"),
        ({"exp": None}, '"exp" claim'),
        ({"nonce": "another"}, "Nonce"),
        ({"nonce": None}, "Nonce"),
        ({"sub": "another"}, "someone other"),
        ({"algorithm": "none", "key": ""}, "not valid"),
        ({"algorithm": "HS256", "key": "k" * 32}, "not valid"),
        ({"key": rsa.generate_private_key(65537, 2048)}, "Signature verification failed"),
    ],
)
def test_a_token_that_is_not_right_logs_nobody_in(provider, client, changes, said):
    provider.spoil_token(**changes)

    assert said in refusal(sign_on(provider, client), 502)


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        (lambda found: found | {"issuer": "https://other.test"}, "calls itself"),
        (lambda found: found | {"authorization_endpoint": "javascript:1"}, "not https"),
        (lambda found: [], "not OpenID Connect"),
    ],
)
def test_bad_discovery_is_explained_and_not_remembered(provider, client, edit, said):
    provider.edits[DISCOVERY] = edit
    assert said in refusal(client.get("/sign-on/"), 502)

    provider.edits.clear()
    assert sign_on(provider, client).status_code == 302


def test_a_provider_that_is_down_gets_a_plain_page(provider, client, settings):
    with Provider() as stopped:
        settings.AGENTCHAT_OIDC_ISSUER = stopped.url

    assert "can't be reached" in refusal(client.get("/sign-on/"), 502)
    assert client.get("/accounts/login/").status_code == 200


def test_saying_no_at_the_provider_gets_a_plain_page(provider, client):
    url = client.get("/sign-on/")["Location"]
    back = requests.post(url, {"action": "deny"}, allow_redirects=False).headers["Location"]

    assert "(access_denied)" in refusal(client.get(back), 400)


def test_a_wrong_secret_is_named_but_never_quoted(provider, client, settings, caplog):
    secret = settings.AGENTCHAT_OIDC_CLIENT_SECRET = "not-the-right-secret"
    provider.edits["/oauth2/token"] = lambda answer: answer | {"error_description": secret}

    page = refusal(sign_on(provider, client), 502)

    for text in (page, caplog.text):
        assert ("client id and secret" in text, secret in text) == (True, False)


def test_linking_needs_a_form_of_ours(provider):
    sign_on(provider, client := Client(enforce_csrf_checks=True))

    assert client.get("/sign-on/link/").status_code == 405
    assert client.post("/sign-on/link/").status_code == 403
