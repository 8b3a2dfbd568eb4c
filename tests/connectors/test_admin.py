import pytest
from django.contrib.auth.models import Permission

from apps.connectors.models import Connection, Provider
from tests.support import providers
from tests.support.waiting import eventually

from .member import is_running

ADMIN = "/admin/connectors/provider/"
VALID = {"name": "notes", "url": "http://notes:8000/mcp", "everyone": "on", "enabled": "on"}


def test_only_a_superuser_defines_providers(member, root):
    staff = member("staff", is_staff=True)
    staff.user.user_permissions.set(Permission.objects.all())

    assert staff.browser.post(f"{ADMIN}add/", VALID).status_code == 403
    assert root.browser.post(f"{ADMIN}add/", VALID).status_code == 302

    for path in ("", *(f"{Provider.objects.get().pk}/{p}/" for p in ("change", "delete"))):
        assert staff.browser.get(ADMIN + path).status_code == 403
        assert root.browser.get(ADMIN + path).status_code == 200


@pytest.mark.parametrize(
    ("field", "changes"),
    [
        ("name", {"name": "my_notes"}),
        ("url", {"url": ""}),
        ("url", {"command": "serve"}),
        ("url", {"url": "ftp://notes/"}),
        ("url", {"url": "http://notes:port/"}),
        ("url", {"url": "https://me:secret@notes/"}),
        ("command", {"url": "", "command": "serve 'unclosed"}),
        ("environment", {"url": "", "command": "serve", "environment": "A=1\nB"}),
        ("environment", {"environment": "A=1"}),
        ("credential_label", {"credential_name": "X-Token"}),
        ("credential_name", {"credential_label": "Token", "credential_name": "X Token"}),
        ("groups", {"everyone": ""}),
        ("oauth", {"oauth": "on"}),
        ("oauth", {"oauth": "on", "url": "", "command": "serve"}),
        ("oauth_scopes", {"oauth_scopes": '"read"'}),
        ("oauth_issuer", {"oauth": "on", "url": "https://notes/", "oauth_client_id": "ours"}),
        ("oauth_client_id", {"client_secret": "hush-hush"}),
    ],
)
def test_a_faulty_definition_is_refused_at_its_field(field, changes, admin_client):
    response = admin_client.post(f"{ADMIN}add/", VALID | changes)

    assert list(response.context["adminform"].form.errors) == [field]


def test_a_new_way_to_the_server_closes_sessions_and_lists_the_tools_again(root, ann, origin):
    provider = providers.over_stdio()
    ann.connect(provider)
    pid = ann.about()["pid"]

    root.edit(provider, description="Shared notes")
    assert ann.about()["pid"] == pid

    Connection.objects.update(tools="[]")
    login = {"credential_name": "X-Token", "credential_scheme": "Bearer"}
    root.edit(provider, command="", url=f"{origin}/mcp", **login)

    eventually(ann.tools, "the tools to be listed again")
    assert not is_running(pid)
    assert ann.about()["whose"] == "a"


def test_deleting_a_provider_deletes_its_credentials(root, notes):
    chosen = {"action": "delete_selected", "_selected_action": notes.pk, "post": "yes"}

    root.browser.post(ADMIN, chosen)

    assert not Provider.objects.exists() and not Connection.objects.exists()
