import pytest
from django.test import Client


def error(response, status):
    assert (response.status_code, list(response.json())) == (status, ["error"])
    return response.json()["error"]


def test_body_that_is_no_json_object_is_400(owner, chat):
    for body in (b'{"text": ', b"text=Hi", b"[]", b"5", b"null", b'{"text": "\xff"}', b"[" * 10**5):
        for path in ("/v1/contexts", f"{chat.path}/messages"):
            assert "JSON object" in error(owner.call("POST", path, body), 400)


def test_only_a_new_conversation_needs_no_body(owner, chat):
    assert owner.call("POST", "/v1/contexts", b"").status_code == 201
    assert "required" in error(chat.call("POST", "/messages", b""), 400)


def test_wrong_field_is_named(owner, chat):
    for name, value in {"title": 5, "role": "boss", "autonomy": [], "sorce": "/code"}.items():
        assert error(owner.call("POST", "/v1/contexts", {name: value}), 400).startswith(name)
    for name, value in {"text": None, "attachments": [1], "client_key": "x" * 65}.items():
        response = chat.call("POST", "/messages", {"text": "Hi", name: value})
        assert error(response, 400).startswith(name)
    assert error(owner.call("GET", "/v1/contexts?offset=-1"), 400).startswith("offset")


def test_message_must_hold_between_one_and_200_000_characters(chat):
    assert "empty" in error(chat.call("POST", "/messages", {"text": " \n"}), 400)
    assert "200,000" in error(chat.call("POST", "/messages", {"text": "x" * 200_001}), 413)
    assert "too large" in error(chat.call("POST", "/messages", {"text": "x" * 4_000_000}), 413)
    assert chat.messages("user") == []
    assert chat.ask("😀" * 200_000)["outcome"] == "completed"


def test_unknown_address_is_404(owner):
    for path in ("/", "/nothing", "/contexts/7", f"/contexts/{'0' * 32}", "/contexts/%00/messages"):
        assert error(owner.call("GET", f"/v1{path}"), 404)


def test_wrong_method_is_405_and_names_the_right_one(chat):
    response = chat.call("GET", "/stop")

    assert "POST" in error(response, 405)
    assert response["Allow"] == "POST"


def test_stale_action_is_409(chat):
    assert "nothing to retry" in error(chat.call("POST", "/retry"), 409)


def test_crash_is_500_and_tells_no_secret(owner, settings, tmp_path):
    (blocked := tmp_path / "not-a-folder").touch()
    settings.AGENTCHAT_DATA_DIR = blocked
    owner.api.raise_request_exception = False

    assert blocked.name not in error(owner.call("POST", "/v1/contexts"), 500)


@pytest.mark.django_db
@pytest.mark.parametrize("header", ["", "Bearer", "Bearer wrong", "Bearer é", "Basic YTpi"])
def test_bad_login_is_401(client, header):
    response = client.post("/v1/contexts", headers={"Authorization": header})

    assert "Bearer" in error(response, 401)
    assert response["WWW-Authenticate"] == "Bearer"


def test_session_writes_only_with_its_csrf_token(owner, chat):
    browser = Client(enforce_csrf_checks=True)
    browser.cookies = owner.browser.cookies
    browser.get(chat.url)
    token = {"X-CSRFToken": browser.cookies["csrftoken"].value}

    assert browser.get(chat.path).status_code == 200
    assert "CSRF" in error(browser.delete(chat.path), 403)
    assert "JSON" in error(browser.post("/v1/contexts", {"title": "A form"}, headers=token), 400)
    assert browser.delete(chat.path, headers=token).status_code == 204


@pytest.mark.parametrize("odd", ["\0", "\ud800"], ids=["NUL", "lone surrogate"])
def test_odd_characters_do_no_harm_in_any_field(owner, odd):
    chat = owner.chat(title=f"a{odd}")

    assert chat.ask(f"b{odd}", client_key=odd)["outcome"] == "completed"
    assert (chat.state()["title"], chat.messages("user")[0]["text"]) == ("a\ufffd", "b\ufffd")
    assert chat.call("PATCH", body={"title": odd}).json()["title"] == "\ufffd"
    assert error(chat.call("POST", "/messages", {"text": "", "attachments": [odd]}), 404)
    for name in ("source", "branch", "role", "autonomy", odd):
        assert error(owner.call("POST", "/v1/contexts", {name: f"/{odd}"}), 400)
