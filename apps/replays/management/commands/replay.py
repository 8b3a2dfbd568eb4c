import logging
import re
import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError

from apps.errors import Refusal
from apps.replays import exporting, player, transcripts
from apps.replays.record import Record, load

_ID = re.compile(r"\s*[0-9a-fA-F-]{32,36}\s*")


class Command(BaseCommand):
    help = "Run a conversation again from its record, with no model and no tools, and print it."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("source", metavar="ID_OR_FILE", help="A conversation, or its export.")
        parser.add_argument("--raw", action="store_true", help="Include the narration.")
        parser.add_argument(
            "--check", action="store_true", help="Print what differs from the record, if anything."
        )

    def handle(self, *args: Any, source: str, raw: bool, check: bool, **options: Any) -> None:
        record = _record(source)
        logging.disable(logging.INFO)  # the loop's lines would name runs that don't exist
        try:
            transcript, divergence = player.replay(record)
        finally:
            logging.disable(logging.NOTSET)
        difference = transcripts.difference(record.transcript, transcript) if check else ""
        if check:
            self._print(difference or ("" if divergence else "The replay matches the record."))
        else:
            self._print(transcripts.plain(transcript, raw=raw))
        if divergence:
            raise CommandError(transcripts.inert(f"The replay left the record. {divergence}"))
        if difference:
            raise CommandError("The replay differs from the record.")

    def _print(self, text: str) -> None:
        encoding = sys.stdout.encoding or "utf-8"
        self.stdout.write(text.encode(encoding, "backslashreplace").decode(encoding))


def _record(source: str) -> Record:
    try:
        is_id = _ID.fullmatch(source) and not Path(source).exists()
        return exporting.by_id(source) if is_id else load(Path(source))
    except Refusal as refusal:
        raise CommandError(transcripts.inert(str(refusal))) from None
