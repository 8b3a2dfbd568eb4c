"""The secret address at which a calendar app reads a user's calendar."""

import secrets
from contextlib import suppress

from django.core.signing import BadSignature, Signer
from django.http import HttpResponse

from apps.accounts.models import User
from apps.calendars.models import Feed
from apps.errors import Missing


def secret(user: User) -> str:
    feed, _ = Feed.objects.get_or_create(user=user, defaults={"nonce": secrets.token_hex(8)})
    return _signer().sign(feed.nonce)


def reset(user: User) -> None:
    Feed.objects.filter(user=user).delete()


def owner(given: str) -> User:
    with suppress(BadSignature, User.DoesNotExist):
        return User.objects.get(is_active=True, feed__nonce=_signer().unsign(given))
    raise Missing("There is no calendar at this address. It may have been reset.")


def response(user: User) -> HttpResponse:
    from apps.calendars import services

    headers = {"Cache-Control": "private, no-store"}
    return HttpResponse(services.export(user), "text/calendar; charset=utf-8", headers=headers)


def _signer() -> Signer:
    return Signer(salt="agentchat.calendar-feed", sep=".")
