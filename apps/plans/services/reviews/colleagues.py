"""Looking up the reviewers that a user names."""

import re
import unicodedata

from apps.accounts.models import User
from apps.errors import Refusal, TooLarge
from apps.text import clean

MAX_REVIEWERS = 10
_LONGEST_NAME = 320
_NOBODY = "Name a colleague to ask."


def named(name: str) -> User:
    """Find one active user by username, e-mail address or full name."""
    if not (name := clean(name).strip()[:_LONGEST_NAME]):
        raise Refusal(_NOBODY)
    # Compared in Python, because SQLite ignores case only for ASCII letters.
    active, wanted = list(User.objects.filter(is_active=True)), _folded(name)
    for found in (
        [user for user in active if user.username == name],
        [user for user in active if _folded(user.username) == wanted.removeprefix("@")],
        [user for user in active if _folded(user.email) == wanted],
        [user for user in active if _folded(user.get_full_name()) == wanted],
    ):
        if len(found) > 1:
            raise Refusal(f"More than one user goes by {name!r}. Give the exact username.")
        if found:
            return found[0]
    raise Refusal(f"No active user is named {name!r}. Give a username, full name or address.")


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def listed(text: str) -> list[User]:
    names = [name for name in re.split(r"[,;\n]|\sand\s|\s(?=@)", text) if name.strip()]
    if not names:
        raise Refusal(_NOBODY)
    check_count(len(names))
    return [named(name) for name in names]


def check_count(reviewers: int) -> None:
    if reviewers > MAX_REVIEWERS:
        raise TooLarge(f"A plan can have {MAX_REVIEWERS} reviewers.")
