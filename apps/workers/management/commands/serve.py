import socket
from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError
from django.db import connection
from django.urls import reverse

from apps.accounts.services import first_administrator_code
from apps.errors import Refusal
from apps.installation import roots, sandboxing
from apps.installation.keys import api_key
from apps.workers import database, recovery

_EVERY_ADDRESS = ("0.0.0.0", "::")
_WORKERS = "Scaled mode: runs are carried out by `agentchat worker`. Start at least one."


class Command(BaseCommand):
    help = "Migrate the database and serve agentchat."

    def add_arguments(self, parser: ArgumentParser) -> None:
        source = parser.add_mutually_exclusive_group()
        source.add_argument("folder", nargs="?", help="a folder to copy from, and to apply to")
        source.add_argument("--demo", action="store_true", help="a guided tour that needs no key")
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8000)

    def handle(self, *args: Any, folder: str | None, host: str, port: int, **options: Any) -> None:
        if options["demo"] and not settings.DEMO:
            raise CommandError("Start the demo with exactly: agentchat serve --demo")
        if folder and settings.SCALED:
            raise CommandError(
                "Workers would not know of this folder, and could not hide it from commands. Add "
                "it on the set-up page, or to AGENTCHAT_SOURCE_ROOTS of every process."
            )
        try:
            if folder:
                settings.AGENTCHAT_SOURCE_ROOTS.append(root := roots.checked(folder))
                settings.AGENTCHAT_WRITABLE_ROOTS.append(root)
            # First, so that a second start fails before it can migrate under the running one.
            port = _free_port(host, port)
            if backup := database.prepare():
                self.stdout.write(f"The database was upgraded. Its backup is {backup}")
        except Refusal as refusal:
            raise CommandError(refusal) from None
        # A data folder that the operator made may be open to the machine's other users.
        (settings.AGENTCHAT_DATA_DIR / "workspaces").mkdir(mode=0o700, exist_ok=True)
        recovery.start()
        name = "127.0.0.1" if host in _EVERY_ADDRESS else f"[{host}]" if ":" in host else host
        settings.ALLOWED_HOSTS.append(name)
        address = settings.AGENTCHAT_URL or f"http://{name}:{port}"
        # The welcome reads the database, which can't be done on the server's event loop.
        welcome = "\n".join(self.welcome(host, address))
        connection.close()
        # Twisted's reactor is slow to import, and a start that is refused doesn't need it.
        from apps.workers import server

        server.run(host, port, lambda: self.on_listening(address, welcome))

    def welcome(self, host: str, address: str) -> Iterator[str]:
        yield f"agentchat is at {address}/"
        yield f"Data folder: {settings.AGENTCHAT_DATA_DIR}"
        yield _WORKERS if settings.SCALED else commands_line()
        yield from _warnings(host)
        if not api_key():
            yield f"There is no API key yet. Add one at {address}{reverse('setup')}"
        if code := first_administrator_code():
            yield "\nCreate the first administrator with this one-time link:"
            yield f"{address}{reverse('first_administrator', args=[code])}\n"

    def on_listening(self, address: str, welcome: str) -> None:
        self.stdout.write(welcome)
        self.stdout.flush()


def _free_port(host: str, port: int) -> int:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.create_server((host, port), family=family) as probe:
            return int(probe.getsockname()[1])
    except (OSError, OverflowError) as error:
        problem = f"Can't listen on {host}:{port}: {error}."
        raise Refusal(f"{problem} Try another --port or --host.") from None


def commands_line() -> str:
    if sandbox := sandboxing.sandbox():
        return f"Commands: {sandbox.label}"
    return f"Commands are off. {' '.join(sandboxing.detection().reasons)}"


def ignored_settings() -> Iterator[str]:
    if unused := settings.UNUSED_SETTINGS:
        yield f"Ignored, because this release has no such setting: {', '.join(unused)}"


def _warnings(host: str) -> Iterator[str]:
    yield from ignored_settings()
    if settings.SCALED and (file := settings.AGENTCHAT_DATA_DIR / "agentchat.sqlite3").exists():
        yield f"{file} is not used, because DATABASE_URL is set."
    for root in roots.every_root():
        if not root.is_dir():
            yield f"The source folder {root} does not exist."
    if host in _EVERY_ADDRESS and not settings.AGENTCHAT_URL:
        yield "Set AGENTCHAT_URL to the address that other machines will use, or they are refused."
