import asyncio
import socket
from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError
from django.urls import reverse
from django.utils.module_loading import import_string

from apps.accounts.services import first_administrator_code
from apps.errors import Refusal
from apps.installation import roots, sandboxing
from apps.installation.keys import api_key
from apps.workers import database, embedded

_EVERY_ADDRESS = ("0.0.0.0", "::")


class Command(BaseCommand):
    help = "Migrate the database and serve agentchat."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", nargs="?", help="a folder that workspaces may be copied from")
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8000)

    def handle(self, *args: Any, folder: str | None, host: str, port: int, **options: Any) -> None:
        try:
            if folder:
                settings.AGENTCHAT_SOURCE_ROOTS.append(roots.checked(folder))
            # First, so that a second start fails before it can migrate under the running one.
            port = _free_port(host, port)
            if backup := database.prepare():
                self.stdout.write(f"The database was upgraded. Its backup is {backup}")
        except Refusal as refusal:
            raise CommandError(refusal) from None
        name = "127.0.0.1" if host in _EVERY_ADDRESS else f"[{host}]" if ":" in host else host
        settings.ALLOWED_HOSTS.append(name)
        address = settings.AGENTCHAT_URL or f"http://{name}:{port}"
        self.stdout.write("\n".join(_welcome(host, address)))
        self.stdout.flush()
        _serve(host, port)


def _free_port(host: str, port: int) -> int:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.create_server((host, port), family=family) as probe:
            return int(probe.getsockname()[1])
    except (OSError, OverflowError) as error:
        raise Refusal(f"Can't listen on {host}:{port}: {error}. Try another --port.") from None


def _welcome(host: str, address: str) -> Iterator[str]:
    yield f"agentchat is at {address}/"
    yield f"Data folder: {settings.AGENTCHAT_DATA_DIR}"
    if sandbox := sandboxing.sandbox():
        yield f"Commands: {sandbox.label}"
    else:
        yield f"Commands are off. {' '.join(sandboxing.detection().reasons)}"
    if host in _EVERY_ADDRESS and not settings.AGENTCHAT_URL:
        yield "Set AGENTCHAT_URL to the address that other machines will use, or they are refused."
    if not api_key():
        yield f"There is no API key yet. Add one at {address}{reverse('setup')}"
    if code := first_administrator_code():
        yield "\nCreate the first administrator with this one-time link:"
        yield f"{address}{reverse('first_administrator', args=[code])}\n"


def _serve(host: str, port: int) -> None:
    # Importing Daphne installs Twisted's reactor, which no other command should pay for.
    from daphne.endpoints import build_endpoint_description_strings
    from daphne.server import Server, twisted_loop

    (endpoint,) = build_endpoint_description_strings(host=host, port=port)
    runs = twisted_loop.create_task(embedded.serve())
    Server(import_string("agentchat.asgi.application"), [f"{endpoint}:backlog=1024"]).run()
    runs.cancel()
    twisted_loop.run_until_complete(asyncio.wait([runs], timeout=5))
