"""A real SMTP server on loopback, which keeps what it is sent."""

import email
import email.policy
import socket
from dataclasses import dataclass

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from icalendar import Calendar

LOGIN = ("agentchat", "mail-password")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@dataclass
class Letter:
    recipients: list[str]
    message: email.message.EmailMessage

    @property
    def part(self):
        return next(p for p in self.message.walk() if p.get_content_type() == "text/calendar")

    @property
    def calendar(self):
        return Calendar.from_ical(self.part.get_content())

    @property
    def event(self):
        (event,) = self.calendar.events
        return event


class MailServer:
    """It wants `LOGIN`, and refuses every address that starts with "unknown"."""

    def __init__(self):
        self.port, self.letters = free_port(), []
        self._controller = Controller(
            self, "127.0.0.1", self.port, authenticator=_check, auth_require_tls=False
        )

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *_):
        self._controller.stop()

    def take(self):
        """Return the letters since the last call, by their one recipient."""
        letters, self.letters = self.letters, []
        by_recipient = {", ".join(letter.recipients): letter for letter in letters}
        assert len(by_recipient) == len(letters)
        return by_recipient

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("unknown"):
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        self.letters.append(Letter(envelope.rcpt_tos, message))
        return "250 OK"


def _check(server, session, envelope, mechanism, given):
    return AuthResult(
        success=(given.login.decode(), given.password.decode()) == LOGIN, handled=False
    )
