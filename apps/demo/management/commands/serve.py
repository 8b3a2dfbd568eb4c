"""Takes the place of the usual `serve` while this app is installed."""

import os
import sys
import threading
import webbrowser
from collections.abc import Iterator
from typing import Any

from django.conf import settings
from django.core.management import CommandError
from django.urls import reverse

from apps.demo import services
from apps.demo.model import ScriptedModel
from apps.workers.management.commands import serve
from apps.workspaces.errors import WorkspaceError


class Command(serve.Command):
    def handle(self, *args: Any, **options: Any) -> None:
        try:
            services.make_sample()
        except (OSError, WorkspaceError) as error:
            raise CommandError(f"The sample project, which needs git, failed: {error}") from None
        with ScriptedModel() as model:
            settings.ANTHROPIC_BASE_URL, settings.ANTHROPIC_API_KEY = model.url, model.key
            super().handle(*args, **options)

    def welcome(self, host: str, address: str) -> Iterator[str]:
        yield "This is a demo. The model is scripted; everything else is real."
        yield serve.commands_line()
        yield "Ctrl-C ends it and removes its data."
        yield "\nTake the tour with this link, which logs you in:"
        yield f"{_link(address, once=False)}\n"

    def on_listening(self, address: str, welcome: str) -> None:
        super().on_listening(address, welcome)
        if _has_desktop():
            # Other users can read a browser's command line, so it gets a code that works once.
            link = _link(address, once=True)
            threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()


def _link(address: str, *, once: bool) -> str:
    return address + reverse("enter_demo", args=[services.new_code(once=once)])


def _has_desktop() -> bool:
    """With no display, `webbrowser` would start a text browser in the server's terminal."""
    display = sys.platform == "darwin" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))
    return display and sys.stdout.isatty() and "SSH_CONNECTION" not in os.environ
