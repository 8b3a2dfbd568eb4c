"""Finding, linking or creating the account of a person whom the provider has logged in."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

from django.conf import settings
from django.contrib.auth.models import Group
from django.db import IntegrityError, transaction

from apps.accounts.models import Identity, ReviewRule, User
from apps.audit import trail
from apps.errors import Stale
from apps.sign_on.claims import Claims, NotAllowed

_LINK_IT = "log in with its password, and link single sign-on on the account page"
_NOT_YET = "Your account can't be created yet. Tell an administrator that"


def account_for(claims: Claims) -> User:
    """Return the active user to log in. An address counts only at an identity's first login."""
    claims.check_allowed()
    with _atomic():
        if identity := _identity(claims):
            _check_active(identity.user)
            return identity.user
        if user := _by_address(claims):
            _add_identity(user, claims, "Linked single sign-on by a verified address")
        else:
            _add_identity(user := _create(claims), claims, "Joined by single sign-on")
        return user


def link(user: User, claims: Claims) -> None:
    """Link the account of a logged-in user, who has now proved that both are theirs."""
    claims.check_allowed()
    with _atomic():
        if identity := _identity(claims):
            if identity.user != user:
                raise Stale("That sign-on belongs to another account. Ask an administrator.")
        elif user.identities.filter(issuer=claims.issuer).exists():
            raise Stale("Your account is linked to another sign-on. Ask an administrator.")
        else:
            _add_identity(user, claims, "Linked single sign-on")


@contextmanager
def _atomic() -> Iterator[None]:
    try:
        with transaction.atomic():
            yield
    except IntegrityError:
        raise Stale("Another sign-on got there first. Start again.") from None


def _identity(claims: Claims) -> Identity | None:
    return Identity.objects.filter(issuer=claims.issuer, subject=claims.subject).first()


def _add_identity(user: User, claims: Claims, what: str) -> None:
    identity = user.identities.create(issuer=claims.issuer, subject=claims.subject)
    trail.record(user, trail.Action.JOINED, None, what, str(identity))


def _check_active(user: User) -> None:
    if not user.is_active:
        raise NotAllowed("Your account has been deactivated. Ask an administrator.")


def _by_address(claims: Claims) -> User | None:
    """Return the one account that has the person's address, and refuse if there is any doubt.

    `User.email` can be trusted because users can't set their own: it comes from an administrator,
    or from `_create`. An administrator's account is worth too much to hand over on an address.
    """
    if not claims.email or not (users := list(User.objects.filter(email__iexact=claims.email))):
        return None
    user, found = users[0], f"An account here has the address {claims.email}"
    if not claims.is_verified:
        raise NotAllowed(f"{found}, which the provider has not verified. If yours, {_LINK_IT}.")
    if len(users) > 1:
        raise NotAllowed(f"Several accounts have your address. Choose one, {_LINK_IT}.")
    _check_active(user)
    if user.identities.filter(issuer=claims.issuer).exists():
        raise NotAllowed(f"{found}, but is linked to another sign-on. Ask an administrator.")
    if user.is_staff or user.is_superuser:
        raise NotAllowed(f"{found}, but it is an administrator's. If yours, {_LINK_IT}.")
    return user


def _create(claims: Claims) -> User:
    if not User.objects.exists():
        # Any user would end the first administrator's link.
        raise NotAllowed("This server has no administrator yet. Use the link that it printed.")
    unrecognisable = User.objects.filter(email="").exclude(identities__issuer=claims.issuer)
    if unrecognisable.filter(is_active=False).exists():
        # This person could be any of them.
        raise NotAllowed(f"{_NOT_YET} every deactivated user needs an e-mail address in the admin.")
    groups = _groups_of_new_users()
    user = User.objects.create_user(
        _free_username(claims),
        claims.email if claims.is_verified else "",
        first_name=claims.first_name,
        last_name=claims.last_name,
        monthly_cap_usd=settings.AGENTCHAT_OIDC_NEW_USER_CAP_USD,
    )
    user.groups.set(groups)
    return user


def _groups_of_new_users() -> list[Group]:
    """Review is required by group, so an account must not end up in none by an oversight."""
    names = settings.AGENTCHAT_OIDC_NEW_USER_GROUPS
    groups = list(Group.objects.filter(name__in=names))
    if missing := set(names) - {group.name for group in groups}:
        raise NotAllowed(
            f"{_NOT_YET} AGENTCHAT_OIDC_NEW_USER_GROUPS names {min(missing)!r}, which is no group."
        )
    if not groups and ReviewRule.objects.exists():
        raise NotAllowed(
            f"{_NOT_YET} AGENTCHAT_OIDC_NEW_USER_GROUPS must be set, as a group requires review."
        )
    return groups


def _free_username(claims: Claims) -> str:
    """A name has no @, so it can't pass for a colleague's address when reviewers are named."""
    wanted = (claims.username or claims.email).partition("@")[0]
    name = re.sub(r"[^a-z0-9_.+-]", "", wanted.lower()) or "user"
    if User.objects.filter(username__iexact=name, email="", identities=None).exists():
        # Invited users have no address. A second account would escape their limits and groups.
        raise NotAllowed(
            f"There is already an account named {name}. If it is yours, {_LINK_IT}. "
            "If not, ask an administrator to enter its owner's e-mail address."
        )
    names = (f"{name}{number if number > 1 else ''}" for number in count(1))
    return next(each for each in names if not User.objects.filter(username__iexact=each).exists())
