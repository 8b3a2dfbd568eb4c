from types import SimpleNamespace

import pytest
from django.contrib.auth.models import Permission
from django.contrib.contenttypes.models import ContentType

from tests.support import databases
from tests.support.chat import Person

from . import scenario


@pytest.fixture(scope="session")
def kept():
    return SimpleNamespace(database=None, bodies=[])


@pytest.fixture
def history(transactional_db, kept, request):
    """The rows that the scenario leaves, and the bodies that it sent. It is played only once."""
    if kept.database:
        kept.database.restore()
        ContentType.objects.clear_cache()
    else:
        owner, model, settings = map(request.getfixturevalue, ("owner", "model", "settings"))
        scenario.play(owner, model, settings)
        kept.bodies = [received.body for received in model.requests]
        kept.database = databases.snapshot()
    return kept


@pytest.fixture
def root(history):
    return Person("root", is_staff=True, is_superuser=True)


@pytest.fixture
def staff(transactional_db):
    def staff(*codenames):
        person = Person("-".join(["staff", *codenames]), is_staff=True)
        person.user.user_permissions.set(Permission.objects.filter(codename__in=codenames))
        return person

    return staff
