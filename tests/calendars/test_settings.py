import pytest
from django.core.exceptions import ImproperlyConfigured

from tests.project.test_settings import checkout, data, load  # noqa: F401


@pytest.mark.parametrize(
    "given",
    [
        {"AGENTCHAT_CALDAV_SERVERS": "https://a.example, b.example"},
        {"AGENTCHAT_CALDAV_SERVERS": "https://user:secret@a.example"},
        {"EMAIL_USE_TLS": "yes", "EMAIL_USE_SSL": "yes"},
        {"EMAIL_PORT": "70000"},
        {"DEFAULT_FROM_EMAIL": "agentchat"},
    ],
)
def test_a_bad_setting_is_named(load, given):  # noqa: F811
    with pytest.raises(ImproperlyConfigured, match=next(iter(given))):
        load(**given)


def test_the_mail_port_follows_the_encryption(load):  # noqa: F811
    assert load(EMAIL_USE_TLS="true").EMAIL_PORT == 587
