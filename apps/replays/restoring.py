"""Putting recorded facts into the throw-away database."""

import json

from django.conf import settings
from django.contrib.auth.models import Group
from django.db import IntegrityError

from apps import narration
from apps.accounts import zones
from apps.accounts.models import ReviewRule, User
from apps.agent.recording import SETTINGS
from apps.connectors.models import Connection, Provider
from apps.connectors.tools import for_user
from apps.contexts import services
from apps.contexts.models import Context
from apps.errors import Refusal
from apps.profiles.models import Profile
from apps.replays.record import Facts, Record


def conversation(record: Record) -> Context:
    owner = User.objects.create(username="owner")
    return services.create(owner, role=record.role, autonomy=record.autonomy)


def checked_settings(facts: Facts) -> dict[str, object]:
    """A file may come from anyone, so it sets only what steers the loop."""
    for name, value in facts.settings.items():
        if name not in SETTINGS or type(value) is not type(getattr(settings, name)):
            raise Refusal(f"A record can't set {name[:100]} to {str(value)[:100]!r}.")
    return {**facts.settings, "AGENTCHAT_PRICES": facts.prices}


def rows(owner: User, facts: Facts) -> None:
    if not (zone := zones.find(facts.zone)):
        raise Refusal(zones.unknown(facts.zone))
    owner.timezone, owner.shows_narration = zone, facts.shows_narration
    owner.is_superuser = facts.network  # the loop asks for no other permission
    owner.save()
    group, _ = Group.objects.get_or_create(name="reviewed")
    ReviewRule.objects.get_or_create(group=group)
    owner.groups.set([group] if facts.needs_review else [])
    try:
        _profiles(facts)
        _providers(owner, facts)
    except (IntegrityError, KeyError, AttributeError) as error:
        raise Refusal(f"A profile or a provider is damaged: {error!r}.") from None


def _profiles(facts: Facts) -> None:
    Profile.objects.all().delete()
    for profile in facts.profiles:
        narration.Filter(Profile.objects.create(**profile.model_dump()).pattern_list)


def _providers(owner: User, facts: Facts) -> None:
    """They have no address and no command, so they could not be called."""
    Provider.objects.all().delete()
    for known in facts.providers:
        provider = Provider.objects.create(everyone=True, **known.model_dump(exclude={"tools"}))
        Connection.objects.create(user=owner, provider=provider, tools=json.dumps(known.tools))
    for_user(owner.pk)
