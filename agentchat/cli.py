"""The `agentchat` program: Django's commands and ours."""

import os
import sys
from contextlib import nullcontext
from importlib import import_module

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line

from apps.demo import isolation


def main() -> None:
    # Not setdefault: the variable is often left over from work on another Django project.
    os.environ["DJANGO_SETTINGS_MODULE"] = "agentchat.settings"
    demo = sys.argv[1:2] == ["serve"] and "--demo" in sys.argv
    try:
        with isolation.isolated() if demo else nullcontext():
            import_module("agentchat.settings")
            execute_from_command_line(sys.argv)
    except ImproperlyConfigured as error:
        sys.exit(f"agentchat: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
