"""Sending e-mail, with a reason for each letter that fails."""

import logging
import time
from contextlib import suppress
from smtplib import SMTPAuthenticationError, SMTPRecipientsRefused, SMTPResponseException
from ssl import SSLError

from django.conf import settings
from django.core.mail import EmailMessage, get_connection

logger = logging.getLogger(__name__)


def send(letters: list[EmailMessage]) -> list[str]:
    """Return why each letter failed, or "" if it went."""
    if not settings.EMAIL_HOST:
        return ["no mail server is set up"] * len(letters)
    deadline = time.monotonic() + settings.AGENTCHAT_PROVIDER_SECONDS
    connection = get_connection(timeout=settings.AGENTCHAT_PROVIDER_SECONDS)
    failures: list[str] = []
    try:
        connection.open()
        for letter in letters:
            if time.monotonic() > deadline:
                raise TimeoutError
            try:
                connection.send_messages([letter])
                failures.append("")
            except (SMTPRecipientsRefused, SMTPResponseException, ValueError) as error:
                failures.append(_reason(error))
    except (OSError, ValueError) as error:
        failures += [_reason(error)] * (len(letters) - len(failures))
    with suppress(OSError):
        connection.close()
    return failures


def _reason(error: Exception) -> str:
    # The error's own text can hold addresses.
    logger.warning("E-mail failed: %s %s", type(error).__name__, getattr(error, "smtp_code", ""))
    match error:
        case SMTPAuthenticationError():
            return "the mail server refused agentchat's login"
        case SMTPRecipientsRefused():
            return "the mail server refused the address"
        case SMTPResponseException():
            return f"the mail server refused the message (code {error.smtp_code})"
        case SSLError():
            return "no secure connection to the mail server could be made"
        case ValueError():
            return "an address is malformed"
    return "the mail server can't be reached, or broke off"
