from io import StringIO
from pathlib import Path

from django.core.management import CommandError, call_command

RECORDED = Path(__file__).with_name("recorded")


def run(*arguments):
    """Return what a command prints, and the error with which it ends, or ""."""
    printed = StringIO()
    try:
        call_command(*map(str, arguments), stdout=printed)
    except CommandError as error:
        return printed.getvalue(), str(error)
    return printed.getvalue(), ""


MATCHES = ("The replay matches the record.\n", "")
