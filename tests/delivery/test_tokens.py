import os
import shutil

import pytest
from django.urls import reverse

from apps.accounts.models import GitToken
from tests.support import Reply
from tests.support.downloads import body
from tests.support.gitserver import GitServer, put

from .steps import TOKEN, push, refusal, save_token


def test_token_is_saved_as_pasted_and_never_shown(owner, stranger, forge):
    pasted = {"host": f"HTTPS://{forge.host}/shop.git", "token": f' "Bearer {TOKEN}"\n'}
    shown = owner.press("/accounts/git-tokens/", **pasted).text
    listed = owner.call("GET", "/v1/me/git-tokens")

    assert owner.chat(source=forge.url("shop")).file("cart.py") == "old\n"
    assert [item["host"] for item in listed.json()["items"]] == [forge.host]
    assert TOKEN not in shown + listed.text + owner.browser.get("/accounts/").text
    assert TOKEN not in GitToken.objects.get().encrypted_token
    source, path = {"source": forge.url("shop")}, f"/v1/me/git-tokens/{forge.host}"
    assert "add a git token" in refusal(stranger.call("POST", "/v1/contexts", source))
    assert [person.call("DELETE", path).status_code for person in (stranger, owner)] == [404, 204]


def test_bad_tokens_are_refused_without_being_quoted(owner, forge):
    assert "not allowed" in refusal(save_token(owner, "forge.invalid"))
    assert TOKEN not in refusal(save_token(owner, TOKEN))
    for token in ("", "two\nlines", "é", "x" * 2001):
        assert refusal(save_token(owner, forge.host, token)).startswith("400 A token has")
    assert "no colon" in refusal(save_token(owner, forge.host, username="a:b"))

    save_token(owner, forge.host, "expired-token")
    error = refusal(owner.call("POST", "/v1/contexts", {"source": forge.url("shop")}))
    assert "replace the token" in error
    assert "expired-token" not in error


def test_token_goes_only_to_its_own_host_and_only_if_asked_for(
    clone, owner, forge, tmp_path, settings
):
    owner.chat(source=forge.publish("public", {"a.txt": "a"}))
    with GitServer(tmp_path / "other") as other:
        settings.AGENTCHAT_GIT_HOSTS = [forge.host, other.host]
        other.require_token("shop", TOKEN)
        forge.certificate.write_text(other.certificate.read_text())
        response = owner.call("POST", "/v1/contexts", {"source": other.url("shop")})

    assert "no public repository" in refusal(response)
    assert {authorization for _, authorization in forge.requests + other.requests} == {None}


@pytest.mark.slow
def test_token_is_left_nowhere(clone, forge, model, tmp_path, monkeypatch, caplog):
    spy = f'#!/bin/sh\necho "$@" >> {tmp_path}/commands\nexec {shutil.which("git")} "$@"\n'
    (put(tmp_path / "bin", {"git": spy}) / "git").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    chat = clone({"cart.py": b"new\n"})
    model.say(Reply("Hello."), Reply("Noted."))
    chat.ask("Hello")

    assert push(chat).status_code == 201

    files = [tmp_path / "commands", *filter(os.path.isfile, chat.context.workspace.base.rglob("*"))]
    everything = b"".join(file.read_bytes() for file in files).decode("latin-1")
    everything += caplog.text + repr(model.requests[-1].body)
    assert "push --porcelain" in everything
    assert TOKEN not in everything
    assert forge.authorizations["shop"].split()[1] not in everything


def test_token_pasted_into_a_conversation_is_masked_in_its_export(chat, owner, forge, model):
    save_token(owner, forge.host)
    model.say(Reply("Noted."))
    chat.ask(f"Use {TOKEN}")

    assert b"Use [secret]" in body(owner.browser.get(reverse("export_context", args=[chat.id])))
