"""Connecting a CalDAV account."""

from apps.accounts.encryption import encrypt
from apps.accounts.models import User
from apps.calendars.models import Account
from apps.errors import Refusal, Stale


def of(user: User) -> Account | None:
    return Account.objects.filter(user=user).first()


def connect(user: User, server: str, username: str, password: str) -> None:
    """Store the login once it has worked. Connecting again keeps the chosen calendar."""
    from apps.calendars import dav

    calendars, addresses = dav.discover(server, username, password)
    if not calendars:
        raise Refusal("This account has no calendar for events. Make one on its server first.")
    old = of(user)
    chosen = old.calendar_url if old and old.calendar_url in dict(calendars) else calendars[0][0]
    login = {"server": server, "username": username, "encrypted_password": encrypt(password)}
    found = {"calendars": calendars, "addresses": addresses, "calendar_url": chosen}
    Account.objects.update_or_create(user=user, defaults={**login, **found})


def choose(user: User, calendar_url: str) -> None:
    if not (account := of(user)) or calendar_url not in dict(account.calendars):
        raise Stale("That is not one of the account's calendars. Reload the page.")
    Account.objects.filter(pk=account.pk).update(calendar_url=calendar_url)


def disconnect(user: User) -> None:
    Account.objects.filter(user=user).delete()
