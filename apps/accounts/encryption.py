"""Secrets at rest, under a key derived from SECRET_KEY."""

import base64

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac


def encrypt(secret: str) -> str:
    return _fernet().encrypt(secret.encode()).decode()


def decrypt(stored: str) -> str:
    """Return "" for what can't be read, as after a change of SECRET_KEY: it is entered again."""
    try:
        return _fernet().decrypt(stored).decode()
    except InvalidToken:
        return ""


def _fernet() -> Fernet:
    key = salted_hmac("agentchat.encryption", "", algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(key))
