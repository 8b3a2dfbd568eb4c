"""Finding reviewers by what people call them."""

import re

from django.db.models import Value
from django.db.models.functions import Concat

from apps.accounts.models import User
from apps.errors import Refusal, TooLarge
from apps.text import clean

MAX_REVIEWERS = 10
_LONGEST_NAME = 320


def named(name: str) -> User:
    """By user name, e-mail address or full name."""
    name = clean(name).strip()[:_LONGEST_NAME]
    active = User.objects.filter(is_active=True).annotate(
        full_name=Concat("first_name", Value(" "), "last_name")
    )
    lookups = {
        "username": name,
        "username__iexact": name.removeprefix("@"),
        "email__iexact": name,
        "full_name__iexact": " ".join(name.split()),
    }
    for lookup, value in lookups.items() if name else ():
        if len(found := active.filter(**{lookup: value})[:2]) > 1:
            raise Refusal(f"More than one user goes by {name!r}. Give the exact user name.")
        if found:
            return found[0]
    raise Refusal(f"No active user is named {name!r}. Give a user name, full name or address.")


def listed(text: str) -> list[User]:
    names = [name for name in re.split(r"[,;\n]|\sand\s|\s(?=@)", text) if name.strip()]
    if not names:
        raise Refusal("Name a colleague to ask.")
    check_count(len(names))
    return [named(name) for name in names]


def check_count(reviewers: int) -> None:
    if reviewers > MAX_REVIEWERS:
        raise TooLarge(f"A plan can have {MAX_REVIEWERS} reviewers.")
