import pytest

from apps.accounts.models import User
from apps.accounts.services import first_administrator_code
from tests.support.chat import PASSWORD

pytestmark = pytest.mark.django_db


def sign_up(client, code, name="ada", password=PASSWORD):
    fields = {"username": name, "password1": password, "password2": password}
    return client.post(f"/accounts/first/{code}/", fields)


def test_link_works_once(client):
    code = first_administrator_code()

    assert sign_up(client, code).url == "/setup/"
    assert sign_up(client, code, "mallory").status_code == 404
    assert User.objects.get().is_superuser
    assert first_administrator_code() is None


def test_altered_link_makes_nobody(client):
    assert sign_up(client, first_administrator_code()[:-1]).status_code == 404
    assert not User.objects.exists()


def test_weak_password_does_not_use_the_link_up(client):
    code = first_administrator_code()

    assert "too common" in sign_up(client, code, password="password").text
    assert sign_up(client, code).url == "/setup/"
