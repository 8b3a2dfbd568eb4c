"""Where the MCP SDK keeps a user's OAuth tokens, client registration and unfinished sign-ins.

The SDK takes its refresh lock through `compare_and_set`. That is a conditional UPDATE here, so of
all threads and processes only one spends a refresh token.
"""

from datetime import timedelta

from django.utils import timezone

from apps.accounts.encryption import decrypt, encrypt
from apps.connectors.models import OAuthRecord
from apps.connectors.targets import off_loop


class Store:
    """One user's records for one provider. It can't read anyone else's."""

    def __init__(self, provider_id: int, user_id: int) -> None:
        self._owner = {"provider_id": provider_id, "user_id": user_id}

    async def get(self, key: object) -> str | None:
        return _value(await off_loop(self._find, str(key)))

    async def compare_and_set(
        self, key: object, expected: str | None, value: str | None, ttl: int | None
    ) -> bool:
        return await off_loop(self._swap, str(key), expected, value, ttl)

    def _find(self, key: str) -> OAuthRecord | None:
        return OAuthRecord.objects.filter(key=key, **self._owner).first()

    def _swap(self, key: str, expected: str | None, value: str | None, ttl: int | None) -> bool:
        now, records = timezone.now(), OAuthRecord.objects
        records.filter(expires_at__lte=now).delete()
        old = self._find(key)
        if _value(old) != expected:
            return False
        expires_at = None if ttl is None else now + timedelta(seconds=ttl)
        fields = {"encrypted_value": encrypt(value or ""), "expires_at": expires_at}
        if old is None:
            return records.get_or_create(key=key, **self._owner, defaults=fields)[1]
        unchanged = records.filter(pk=old.pk, encrypted_value=old.encrypted_value)
        return bool(unchanged.delete()[0] if value is None else unchanged.update(**fields))


class Removed:
    """Records that have left the database, kept in memory until their tokens are revoked."""

    def __init__(self, records: list[OAuthRecord]) -> None:
        self._values = {record.key: _value(record) for record in records}

    async def get(self, key: object) -> str | None:
        return self._values.get(str(key))

    async def compare_and_set(
        self, key: object, expected: str | None, value: str | None, ttl: int | None
    ) -> bool:
        if is_expected := self._values.get(str(key)) == expected:
            self._values[str(key)] = value
        return is_expected


def _value(record: OAuthRecord | None) -> str | None:
    """A record that can't be decrypted counts as absent, so that the user can connect again."""
    if record is None or (record.expires_at and record.expires_at <= timezone.now()):
        return None
    return decrypt(record.encrypted_value) or None
