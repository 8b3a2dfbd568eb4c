from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError

from apps.errors import Refusal
from apps.replays import exporting, record


class Command(BaseCommand):
    help = "Print a conversation as JSON that `replay` can run anywhere."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("id", metavar="ID", help="The last part of the conversation's address.")

    def handle(self, *args: Any, id: str, **options: Any) -> None:
        try:
            self.stdout.write(record.dump(exporting.by_id(id)))
        except Refusal as refusal:
            raise CommandError(refusal) from None
