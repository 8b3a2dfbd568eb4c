import importlib

import pytest
from django.conf import settings as live_settings
from django.core.cache import cache
from django.test import override_settings
from django.urls import clear_url_caches

from apps.accounts.models import User
from tests.support.sign_on import Provider

from .steps import SITE


def _reload_routes():
    for name in ("apps.web.urls.sign_on", "apps.web.urls", live_settings.ROOT_URLCONF):
        importlib.reload(importlib.import_module(name))
    clear_url_caches()


@pytest.fixture(scope="module")
def running_provider():
    with Provider() as provider:
        values = provider.register(SITE) | {"AGENTCHAT_OIDC_DOMAINS": ["example.com"]}
        with override_settings(**values, AGENTCHAT_URL=SITE):
            _reload_routes()
            yield provider
        _reload_routes()


@pytest.fixture
def provider(running_provider, transactional_db):
    """Single sign-on is on for example.com, and the server has its first administrator."""
    User.objects.create_superuser("root", "root@example.com")
    cache.clear()
    running_provider.edits.clear()
    running_provider.asked.clear()
    return running_provider
