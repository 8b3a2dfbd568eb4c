"""Secrets reach the set-up, and nothing else."""

import pytest

from apps.projects.models import Project
from apps.text.redaction import Redactor
from tests.support import downloads
from tests.support.projects import log, run, started

TOKEN = "made-up/9f3k2 $HOME"
SECRETS = {"TOKEN": TOKEN}


def test_the_set_up_has_them_and_no_page_command_or_export_does(make, owner, model, administrator):
    setup = 'echo "$TOKEN"; printf %s "$TOKEN" | base64; echo "${#TOKEN}" > seen'
    project = make(setup=setup, secrets=SECRETS, variables={"MODE": "trial"})
    chat = owner.chat(project=project)

    said = run(chat, model, "cat seen; env")
    chat.ask(f"It is {TOKEN}.")

    assert said.startswith(f"{len(TOKEN)}\n") and "MODE=trial" in said and "TOKEN" not in said
    assert log(chat).count("[secret]") == 2
    shown = [
        owner.call("GET", f"/v1/projects/{project}"),
        owner.browser.get(f"/projects/{project}/"),
        administrator.browser.get(f"/admin/projects/project/{project}/change/"),
    ]
    assert {response.status_code for response in shown} == {200}
    assert not any("9f3k2" in response.text for response in shown)
    for name in ("export.json", "transcript.md"):
        assert b"It is [secret]." in downloads.body(owner.browser.get(chat.url + name))
    assert "9f3k2" not in str(Project.objects.values().get())


def test_whatever_holds_one_is_left_out_and_the_owner_is_told(make, owner, stranger, model):
    setup = """
        echo "_authToken=$TOKEN" > ~/.npmrc; echo fine > ~/kept
        mkdir made; touch made/kept "made/$NAME"; ln -s "$NAME" made/link
        printf "me:$TOKEN" | base64 > made/basic; chmod 0 made/basic
        (head -c 3000000 /dev/zero; echo "$TOKEN") > made/big
    """
    project = make(setup=setup, secrets=SECRETS | {"NAME": "second-secret"}, shared=True)

    said = run(stranger.chat(project=project), model, "ls -A made; ls -A ~")

    assert said.split() == ["kept", ".gitconfig", "kept"]
    left_out = owner.call("GET", f"/v1/projects/{project}").json()["last_setup"]["left_out"]
    assert left_out == "made/basic, made/big, made/link, made/[secret], ~/.npmrc"
    assert left_out in owner.browser.get(f"/projects/{project}/").text


@pytest.mark.parametrize(
    ("secret", "printing", "telling"),
    [
        ("token_" + "9f3k2" * 20, 'printf "me:$S" | base64', "OWYzazI"),
        ("pa$$w0rd!it's", 'printf %q "$S"; export -p; (set -x; : "$S") 2>&1', "w0rd"),
        ("https://me:pass%21w0rd@mirror.example/simple", "echo 'password pass!w0rd'", "w0rd"),
    ],
)
def test_it_is_found_wrapped_quoted_or_taken_out_of_a_url(make, owner, secret, printing, telling):
    chat = started(owner, make(setup=f"({printing}) | tee made", secrets={"S": secret}))

    assert "[secret]" in log(chat) and telling not in log(chat)
    assert (chat.state()["environment"], chat.file("made")) == ("ready", None)


def test_one_that_arrives_in_pieces_is_never_shown_in_part():
    redactor, shown, held = Redactor(TOKEN, mark="*"), [], ""
    for character in f"a {TOKEN} made":
        text, held = redactor.split(held + character)
        shown.append(text)

    assert ("".join(shown), held) == ("a * ", "made")


def test_a_change_keeps_those_that_it_does_not_name(make, owner):
    project = make(secrets={"A": "first-value", "B": "second-value"})

    changes = {"secrets": {"A": None, "C": "third-value"}}
    response = owner.call("PATCH", f"/v1/projects/{project}", changes)

    assert response.json()["secrets"] == ["B", "C"]
    assert Project.objects.get().secrets() == {"B": "second-value", "C": "third-value"}


def test_one_that_cannot_be_decrypted_is_asked_for_again(make, owner):
    project = make(setup="true", secrets=SECRETS)
    Project.objects.update(encrypted_secrets={"TOKEN": "under another key"})

    assert "Enter it again" in started(owner, project).state()["environment_problem"]
