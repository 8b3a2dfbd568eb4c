import subprocess
import sys

import pytest
from django.core.exceptions import ImproperlyConfigured

from tests.project.test_settings import PROJECT, checkout, data, load  # noqa: F401

WHOLE = {
    "ISSUER": "https://id.example.com/",
    "CLIENT_ID": "agentchat",
    "CLIENT_SECRET": "hunter2",
    "DOMAINS": "@Example.com",
}
START_UP = """
import sys, django
django.setup()
import agentchat.asgi, agentchat.urls
print([name for name in sys.modules if "oidc" in name or "sign_on" in name])
"""


@pytest.fixture
def configure(load):  # noqa: F811
    return lambda **new: load(**{f"AGENTCHAT_OIDC_{k}": v for k, v in (WHOLE | new).items()})


def test_a_whole_configuration_loads_without_asking_the_provider(configure):
    assert configure().AGENTCHAT_OIDC_DOMAINS == ["example.com"]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((name, "") for name in WHOLE),
        ("ISSUER", "http://id.example.com"),
        ("ISSUER", "https://id.example.com/.well-known/openid-configuration"),
        ("DOMAINS", "*"),
        ("DOMAINS", "example.com, gmail.com"),
    ],
)
def test_a_half_or_unsafe_configuration_names_its_setting(configure, name, value):
    with pytest.raises(ImproperlyConfigured, match=f"AGENTCHAT_OIDC_{name}"):
        configure(**{name: value})


def test_while_it_is_off_there_is_no_button_and_no_route(client, db):
    assert "single sign-on" not in client.get("/accounts/login/").text
    assert client.get("/sign-on/").status_code == 404


@pytest.mark.slow
def test_while_it_is_off_only_its_empty_list_of_routes_is_imported():
    done = subprocess.run([sys.executable, "-c", START_UP], cwd=PROJECT, capture_output=True)

    assert done.stdout.decode().strip() == "['apps.web.urls.sign_on']", done.stderr
