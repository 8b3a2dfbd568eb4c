import asyncio
import json
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import httpx2
import pytest
from django.core import serializers
from django.test import Client

from apps.accounts.models import User
from apps.connectors import grants, targets
from apps.connectors.models import Connection, OAuthRecord, Provider
from tests.support import providers
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

METADATA = "/.well-known/oauth-authorization-server"
RESOURCE = "/.well-known/oauth-protected-resource/mcp"


@pytest.fixture(scope="module")
def issuer():
    with providers.http_server("oauth") as origin:
        yield origin


@pytest.fixture(scope="module")
def web():
    with httpx2.Client(timeout=60) as client:
        yield client


@pytest.fixture
def control(issuer, web):
    def control(**changes):
        return web.post(f"{issuer}/control", json=changes).json()

    control(reset=True)
    return control


@pytest.fixture
def notes(ann, issuer, control, settings):
    settings.AGENTCHAT_URL = "https://testserver"
    return providers.with_oauth(issuer)


@pytest.fixture
def consent(notes, web):
    """Press Connect, answer at the provider, and return the address that it sends back to."""

    def consent(member, allow="yes"):
        response = member.act("connect", notes)
        assert response.status_code == 200, response.text
        page = web.get(response["HX-Redirect"]).headers["location"]
        form = {"name": member.user.username, "allow": allow}
        return web.post(page, data=form).headers["location"]

    return consent


@pytest.fixture
def sign_in(consent):
    return lambda member, **answer: member.browser.get(consent(member, **answer), follow=True).text


def add(member):
    return member.use(next(name for name in member.tools() if "add" in name), text="Hi")


def test_each_user_signs_in_and_no_token_is_shown(ann, bob, sign_in, control, caplog):
    caplog.set_level("DEBUG")

    pages = sign_in(ann) + sign_in(bob)

    assert pages.count("notes__about") == 2
    assert (ann.about()["whose"], bob.about()["whose"]) == ("a", "b")
    before = control()
    control(access={})
    assert ann.use("notes__leak").text == '[credential] [credential] "[credential]"'
    after = control()
    rows = serializers.serialize("json", [*Connection.objects.all(), *OAuthRecord.objects.all()])
    for token in before["access"] | before["refresh"] | after["access"] | after["refresh"]:
        assert token not in pages + rows + caplog.text


def test_a_callback_works_once_for_the_user_and_browser_that_began_it(ann, bob, consent, control):
    callback, elsewhere = consent(ann), Client()
    elsewhere.force_login(ann.user)

    for browser in (bob.browser, elsewhere):
        assert "no such sign-in from this browser" in browser.get(callback, follow=True).text
    assert not Connection.objects.exists()

    assert "notes__about" in ann.browser.get(callback, follow=True).text
    assert "already been used" in ann.browser.get(callback, follow=True).text
    assert control()["events"] == ["signed in ann"]


def test_denied_consent_is_explained_once(ann, sign_in):
    assert "access was denied" in sign_in(ann, allow="")
    assert "access was denied" not in ann.page()
    assert not Connection.objects.exists()


def test_a_refused_token_is_refreshed_and_the_call_takes_effect_once(ann, sign_in, control):
    sign_in(ann)
    control(access={}, events=[])

    assert json.loads(add(ann).text) == {"text": "Hi"}
    assert control()["events"] == ["401", "refreshed ann", "added"]


def test_an_expired_token_is_refreshed_before_the_call(ann, sign_in, control, monkeypatch):
    sign_in(ann)
    control(events=[])
    later = SimpleNamespace(time=lambda: time.time() + 3600)
    monkeypatch.setattr("mcp.client.oauth._models.time", later)

    assert not add(ann).is_error
    assert control()["events"] == ["refreshed ann", "added"]


def test_workers_that_share_only_the_database_refresh_once(ann, notes, sign_in, control):
    from apps.connectors import oauth

    sign_in(ann)
    control(access={}, events=[])

    async def request(_):
        login = oauth.Login(targets.build(notes, ann.user.pk), lambda *secrets: None)
        async with httpx2.AsyncClient(auth=login) as http:
            return (await http.post(notes.url, json={})).status_code

    with ThreadPoolExecutor(4) as workers:
        assert 401 not in list(workers.map(asyncio.run, map(request, range(4))))
    assert control()["events"] == ["refreshed ann"]


def test_a_dead_grant_says_connect_again(ann, sign_in, control):
    sign_in(ann)
    control(access={}, refresh={})

    for _ in ("in the open session", "in a new one"):
        result = add(ann)
        assert result.is_error
        assert "Nothing was sent. notes needs a new sign-in. Connect again" in result.text
    assert "Signed out" in ann.page()

    assert "Signed out" not in sign_in(ann)
    assert not add(ann).is_error


def test_an_outage_at_refresh_keeps_the_grant(ann, sign_in, control):
    sign_in(ann)
    control(access={}, answers={"/token": [503, {}]})

    assert "Try again later" in add(ann).text
    assert "Signed out" not in ann.page()


def test_after_a_new_secret_key_the_user_connects_again(ann, sign_in, settings):
    sign_in(ann)
    settings.SECRET_KEY = "another " * 8
    ann.browser.force_login(ann.user)

    assert "Connect again" in add(ann).text
    sign_in(ann)
    assert not add(ann).is_error


def test_disconnect_revokes_only_ones_own_tokens(ann, bob, notes, sign_in, control):
    sign_in(ann)
    sign_in(bob)

    assert "didn’t confirm" not in ann.act("disconnect", notes).text
    assert [grant["subject"] for grant in control()["access"].values()] == ["bob"]
    assert bob.about()["whose"] == "b"

    control(answers={"/revoke": [503, {}]})
    assert "didn’t confirm" in bob.act("disconnect", notes).text
    assert not OAuthRecord.objects.exists()


def test_tokens_do_not_follow_an_edited_url(ann, root, notes, sign_in, control, issuer):
    sign_in(ann)

    root.edit(notes, url=f"{issuer}/mcp?other")

    assert "Signed out" in ann.page()
    assert "Connect again" in add(ann).text
    eventually(lambda: "revoked ann" in control()["events"])
    assert not OAuthRecord.objects.exists()


def test_deleting_the_provider_revokes_its_tokens(ann, root, notes, sign_in, control):
    sign_in(ann)

    root.browser.post(f"/admin/connectors/provider/{notes.pk}/delete/", {"post": "yes"})

    assert not Provider.objects.exists()
    eventually(lambda: "revoked ann" in control()["events"])


@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_user_who_is_removed_has_their_tokens_revoked(ann, bob, sign_in, control, is_deleted):
    sign_in(ann)
    sign_in(bob)

    if is_deleted:
        User.objects.filter(pk=ann.user.pk).delete()
    else:
        ann.user.is_active = False
        ann.user.save()
        assert "Connect again" in ann.user.connections.get().problem

    assert [grant["subject"] for grant in control()["access"].values()] == ["bob"]
    assert {record.user for record in OAuthRecord.objects.all()} == {bob.user}


def test_a_client_that_the_administrator_registered(ann, root, notes, sign_in, control, issuer):
    control(answers={"/register": [404, {}]})
    advice = ann.act("connect", notes).text
    uri = advice.partition("redirect URI ")[2].split()[0]
    client = {"client_id": "ours", "client_secret": "hush-hush", "scope": "notes extra"}
    method = {"token_endpoint_auth_method": "client_secret_post"}
    control(client=client | method | {"redirect_uris": [uri]})

    root.edit(notes, oauth_issuer=issuer, oauth_client_id="ours", client_secret="hush-hush")
    root.edit(Provider.objects.get(), oauth_scopes="notes extra")

    assert "notes__about" in sign_in(ann)
    (grant,) = control()["access"].values()
    assert (grant["client_id"], grant["scopes"]) == ("ours", ["notes", "extra"])
    form = root.browser.get(f"/admin/connectors/provider/{notes.pk}/change/").text
    assert uri in form
    assert "hush-hush" not in form + serializers.serialize("json", Provider.objects.all())

    root.edit(Provider.objects.get(), oauth_issuer=f"{issuer}/other")
    assert not Provider.objects.get().encrypted_client_secret


@pytest.mark.parametrize(
    ("path", "changes", "message"),
    [
        (METADATA, None, "doesn’t say how to sign in"),
        (METADATA, {"issuer": 7}, "missing or invalid issuer"),
        (METADATA, {"code_challenge_methods_supported": []}, "does not advertise PKCE"),
        (METADATA, {"authorization_endpoint": "javascript:void(0)"}, "an http or https URL"),
        (METADATA, {"token_endpoint": "http://me:pw@HOST/token"}, "contains credentials"),
        (RESOURCE, {"resource": "http://HOST/other"}, "for another address"),
    ],
)
def test_odd_metadata_is_explained(ann, notes, control, issuer, web, path, changes, message):
    changed = json.dumps(web.get(issuer + path).json() | (changes or {}))
    body = json.loads(changed.replace("HOST", issuer.removeprefix("http://")))
    control(answers={path: [200, body] if changes else [404, {}]})

    response = ann.act("connect", notes)

    assert response.status_code == 400
    assert message in response.text
    assert "ServerSettings" not in response.text


def test_a_record_changes_only_from_the_expected_value(ann, notes, event_thread):
    store = grants.Store(notes.pk, ann.user.pk)

    def swap(expected, value, ttl=None):
        return event_thread.run(store.compare_and_set("key", expected, value, ttl))

    assert swap(None, "first")
    assert not swap(None, "second")
    assert not swap("second", None)
    assert swap("first", "expired", ttl=0)
    assert event_thread.run(store.get("key")) is None
    assert swap(None, "third")
