from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.db import OperationalError

from apps.accounts import services
from apps.accounts.models import User
from apps.errors import Refusal


class Command(BaseCommand):
    help = "Print a new API token for a user."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username")

    def handle(self, *args: Any, username: str, **options: Any) -> None:
        try:
            user = User.objects.get(username=username, is_active=True)
            self.stdout.write(services.create_token(user, "Command line"))
        except User.DoesNotExist:
            raise CommandError(f"There is no active user named {username!r}.") from None
        except OperationalError as error:
            raise CommandError(f"{error}. Has `agentchat serve` been run yet?") from None
        except Refusal as refusal:
            raise CommandError(refusal) from None
