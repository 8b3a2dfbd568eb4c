"""Secrets at rest, under a key derived from SECRET_KEY."""

import base64
from typing import TYPE_CHECKING

from django.utils.crypto import salted_hmac

if TYPE_CHECKING:
    from cryptography.fernet import Fernet


def encrypt(secret: str) -> str:
    return _fernet().encrypt(secret.encode()).decode()


def decrypt(stored: str) -> str:
    """Return "" for what can't be read, as after a change of SECRET_KEY: it is entered again."""
    from cryptography.fernet import InvalidToken

    try:
        return _fernet().decrypt(stored).decode()
    except InvalidToken:
        return ""


def _fernet() -> "Fernet":
    from cryptography.fernet import Fernet  # 9 MiB, and many installations store no secret

    key = salted_hmac("agentchat.encryption", "", algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(key))
