import hashlib
import secrets
from datetime import timedelta

from django.core.signing import BadSignature, TimestampSigner
from django.db import connection, transaction
from django.db.models import QuerySet

from apps.accounts import alerts, zones
from apps.accounts.models import Token, User
from apps.errors import Missing, Refusal
from apps.sql import Prepared

MAX_TOKENS = 100
_FIRST_LINK_AGE = timedelta(days=1)
_FIRST_LINK_SALT = "agentchat.first-administrator"


def create_token(user: User, name: str) -> str:
    """Return the new token's secret, which can't be read again."""
    if user.tokens.count() >= MAX_TOKENS:
        raise Refusal(f"An account can have {MAX_TOKENS} tokens. Revoke one first.")
    secret = f"agentchat_{secrets.token_urlsafe(32)}"
    Token.objects.create(user=user, name=name, digest=digest(secret))
    return secret


def revoke_token(user: User, token_id: int) -> None:
    user.tokens.filter(pk=token_id).delete()


def token_user(secret: str) -> User | None:
    return _holders.first(digest(secret.strip()))


@Prepared
def _holders(token_digest: str) -> QuerySet[User]:
    return User.objects.filter(is_active=True, tokens__digest=token_digest)


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def end_logins(user: User) -> None:
    """End the user's sessions, sockets and API tokens for good."""
    user.login_salt = secrets.token_hex(16)
    User.objects.filter(pk=user.pk).update(login_salt=user.login_salt)
    user.tokens.all().delete()
    alerts.on_commit(user.pk)


def set_zone(user: User, typed: str) -> None:
    if not (name := zones.find(typed)):
        raise Refusal(zones.unknown(typed))
    user.timezone = name
    user.save(update_fields=["timezone"])


def show_narration(user: User, shown: bool) -> None:
    user.shows_narration = shown
    user.save(update_fields=["shows_narration"])


def first_administrator_code() -> str | None:
    """Return the secret part of the link that creates the first user, while there is none."""
    if User.objects.exists():
        return None
    return TimestampSigner(salt=_FIRST_LINK_SALT, sep=".").sign("new")


def check_first_administrator_code(code: str) -> None:
    if User.objects.exists():
        raise Missing("This link has been used. Log in instead.")
    try:
        TimestampSigner(salt=_FIRST_LINK_SALT, sep=".").unsign(code, max_age=_FIRST_LINK_AGE)
    except BadSignature:
        raise Missing("This link is wrong or too old. Restart agentchat for a new one.") from None


@transaction.atomic
def create_first_administrator(code: str, username: str, password: str) -> User:
    if connection.vendor == "postgresql":  # SQLite has only one writer at a time
        with connection.cursor() as cursor:
            cursor.execute(f"LOCK TABLE {User._meta.db_table} IN SHARE ROW EXCLUSIVE MODE")
    check_first_administrator_code(code)
    return User.objects.create_superuser(username, "", password)
