import pytest

from apps.installation.models import Installation

KEY = "sk-ant-pasted-0123456789"


@pytest.fixture(autouse=True)
def no_key_in_the_environment(runner, settings, model):
    settings.ANTHROPIC_API_KEY = ""
    model.api_key = KEY


@pytest.mark.parametrize("pasted", [KEY, f" {KEY}\n", f'export ANTHROPIC_API_KEY="{KEY}"'])
def test_pasted_key_is_used_at_once(administrator, chat, pasted):
    assert "no API key yet" in chat.page()

    administrator.press("/setup/key/", key=pasted)

    assert chat.ask("Hello")["outcome"] == "completed"
    assert "no API key yet" not in chat.page()


def test_key_is_neither_stored_nor_shown_as_it_is(administrator):
    saved = administrator.press("/setup/key/", key=KEY)

    assert "In place" in saved.text
    assert KEY not in saved.text + administrator.browser.get("/setup/").text
    assert KEY not in str(Installation.objects.values().get())


@pytest.mark.parametrize("bad", ["sk-ant-revoked-0123", "sk-ant-…0123", "sk-ant\n0123", "''"])
def test_bad_key_is_refused_and_the_good_one_stays(administrator, chat, bad):
    administrator.press("/setup/key/", key=KEY)

    response = administrator.press("/setup/key/", key=bad)

    assert response.status_code == 400
    assert "The key was not saved" in response.text
    assert bad not in response.text
    assert chat.ask("Hello")["outcome"] == "completed"


def test_environment_wins(administrator, chat, settings, model):
    administrator.press("/setup/key/", key=KEY)

    settings.ANTHROPIC_API_KEY = model.api_key = "sk-ant-from-the-environment"

    assert chat.ask("Hello")["outcome"] == "completed"
    assert "ANTHROPIC_API_KEY" in (page := administrator.browser.get("/setup/").text)
    assert model.api_key not in page


def test_key_is_asked_for_again_after_the_secret_key_changes(administrator, settings):
    administrator.press("/setup/key/", key=KEY)

    settings.SECRET_KEY = "another" * 10

    administrator.browser.force_login(administrator.user, settings.AUTHENTICATION_BACKENDS[-1])
    assert "Missing" in administrator.browser.get("/setup/").text
