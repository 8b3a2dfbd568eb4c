import select
import shlex
import socket

import pytest
from django.contrib.auth.models import Group

from apps.accounts.models import User
from apps.connectors.models import Connection, Provider
from apps.connectors.tools import for_user
from apps.tools import SIGNATURES
from apps.tools.base import Permission
from tests.support import providers


def test_tools_cost_one_query_and_are_equal_by_value(notes, ann, bob, django_assert_num_queries):
    with django_assert_num_queries(1):
        tools = for_user(ann.user.pk)

    assert for_user(bob.user.pk) == []
    assert not {tool.name for tool in tools} & SIGNATURES.keys()
    # Another spelling of the same category, so that they are built anew.
    Provider.objects.update(categories="Notes")
    assert set(for_user(ann.user.pk)) == set(tools)


def test_only_a_trusted_mark_makes_a_tool_a_read(notes, ann):
    assert {tool.permissions for tool in ann.tools().values()} == {
        frozenset([Permission.WRITE_EXTERNAL])
    }

    Provider.objects.update(trust_read_only=True, categories="Issue  Tracker, docs,")

    about = ann.tools()["notes__about"]
    assert [tool for tool in ann.tools().values() if tool.read_only] == [about]
    assert about.permissions == {Permission.READ_EXTERNAL}
    assert about.categories == {"issue tracker", "docs"}


@pytest.mark.parametrize(
    "withdraw",
    [
        lambda ann, notes: ann.act("disconnect", notes),
        lambda ann, notes: Provider.objects.update(enabled=False),
        lambda ann, notes: ann.user.groups.clear(),
        lambda ann, notes: Group.objects.all().delete(),
        lambda ann, notes: User.objects.update(is_active=False),
    ],
    ids=["disconnected", "disabled", "left the groups", "groups deleted", "deactivated"],
)
def test_tools_go_at_once_even_for_a_caller_who_holds_one(notes, ann, withdraw):
    groups = [Group.objects.create(name=name) for name in ("sales", "support")]
    Provider.objects.update(everyone=False)
    notes.groups.set(groups)
    ann.user.groups.set(groups)
    about = ann.tools()["notes__about"]
    assert len(for_user(ann.user.pk)) == 10

    withdraw(ann, notes)

    assert ann.tools() == {}
    assert "no longer connected" in ann.use(about).text


def test_a_stranger_can_use_neither_the_provider_nor_the_connection(notes, ann, bob):
    assert "no longer connected" in bob.use(ann.tools()["notes__about"]).text
    Provider.objects.update(everyone=False)

    for action in ("connect", "refresh", "disconnect"):
        assert bob.act(action, notes, credential=bob.token).status_code == 404

    assert "No providers yet" in bob.page()
    assert "Turned off" in ann.page()
    assert ann.act("disconnect", notes).status_code == 200
    assert not Connection.objects.exists()


def test_a_bad_credential_is_explained_and_replaces_nothing(notes, ann):
    for credential, reason in {
        "wrong-token": "notes refused the credential (HTTP 401).",
        "short": "Token: Enter 8 to 4,000 characters.",
        "g" * 4001: "Token: Enter 8 to 4,000 characters.",
        "good-token\r\nX-Other: 1": "line break",
        "good-tökens": "only ASCII",
    }.items():
        response = ann.act("connect", notes, credential=credential)
        assert response.status_code == 400 and reason in response.text

    assert "Failing" not in ann.page()
    assert ann.about()["whose"] == "a"

    ann.act("connect", notes, credential=" Bearer good-token-z\n")
    assert ann.about()["whose"] == "z"


def test_a_credential_that_can_no_longer_be_read_is_asked_for_again(notes, ann):
    Connection.objects.update(encrypted_credential="under another key")

    assert "notes needs a credential" in ann.use("notes__about").text
    assert "Needs a credential" in ann.page()


def test_a_redirect_to_another_origin_is_not_followed(ann, origin):
    with socket.create_server(("127.0.0.1", 0)) as elsewhere:
        url = f"http://127.0.0.1:{elsewhere.getsockname()[1]}/mcp"

        response = ann.act(
            "connect", providers.over_http(f"{origin}/moved?{url}"), credential=ann.token
        )

        assert response.status_code == 400 and "not followed" in response.text
        assert select.select([elsewhere], [], [], 0)[0] == []
    ann.connect(providers.over_http(f"{origin}/moved?/mcp", name="nearby"))


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        (["no-such-program"], "notes could not be started: No such file or directory."),
        (["sh", "-c", 'echo "$TOKEN"; echo "Bad $TOKEN" >&2'], "It wrote:\nBad [credential]"),
        (["sh", "-c", "cat >/dev/null"], "notes gave no answer in 1 s."),
    ],
)
def test_a_command_that_is_no_server_is_explained(command, reason, ann, settings, caplog, capfd):
    settings.AGENTCHAT_PROVIDER_SECONDS = 1
    provider = providers.over_stdio(command=shlex.join(command))

    response = ann.act("connect", provider, credential=ann.token)

    assert response.status_code == 400 and reason in response.text
    assert ann.secret not in f"{response.text}{caplog.text}{capfd.readouterr()}"
    assert not Connection.objects.exists()
