"""With an https address, behind proxies that do and don't say how a request came."""

import pytest
from django.core.management import call_command
from django.test import Client

from tests.project.test_settings import checkout, data, load  # noqa: F401
from tests.support.chat import PASSWORD, Person

LOGIN = "/accounts/login/"


@pytest.fixture(autouse=True)
def https(load, settings, transactional_db):  # noqa: F811
    for name, value in vars(load(AGENTCHAT_URL="https://chat.example")).items():
        if name.startswith(("SECURE_", "CSRF_", "SESSION_", "MIDDLEWARE", "ALLOWED_HOSTS")):
            setattr(settings, name, value)


def get(path, scheme):
    return Client().get(path, headers={"Host": "chat.example", "X-Forwarded-Proto": scheme})


def test_djangos_deployment_check_is_clean(capsys):
    call_command("check", deploy=True, fail_level="WARNING")

    assert "no issues (0 silenced)" in capsys.readouterr().out


def test_http_is_sent_to_https_and_kept_there():
    assert get(LOGIN, "http")["Location"] == f"https://chat.example{LOGIN}"
    assert "max-age" in get(LOGIN, "https")["Strict-Transport-Security"]


@pytest.mark.parametrize("probe", ["/healthz", "/readyz"])
def test_probes_need_neither_https_nor_a_login(probe):
    assert get(probe, "http").text == "ok\n"


@pytest.mark.parametrize("origin", ["https://chat.example", "http://127.0.0.1:8000"])
def test_login_works_with_no_word_of_the_scheme(origin):
    Person("ada")
    headers = {"Host": origin.partition("//")[2], "Origin": origin}
    browser = Client(enforce_csrf_checks=True, headers=headers)
    token = browser.get(LOGIN).context["csrf_token"]

    fields = {"username": "ada", "password": PASSWORD, "csrfmiddlewaretoken": token}

    assert browser.post(LOGIN, fields)["Location"] == "/"
