import asyncio
from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.db import DatabaseError

from apps.agent import database
from apps.diagnosis import stored
from apps.diagnosis.calling import Bill
from apps.diagnosis.doctor import checks
from apps.diagnosis.doctor.findings import Finding, Status


class Command(BaseCommand):
    help = "Check this installation, and its model with a few real calls. Exits 1 on a fault."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--skip-model", action="store_true", help="Make no model call.")

    def handle(self, *args: Any, skip_model: bool, **options: Any) -> None:
        self._found: list[Finding] = []
        try:
            has_database = stored.has_settings()
        except DatabaseError as error:
            has_database, remedy = False, "Check DATABASE_URL, or restore the database's backup."
            self._report(Finding("Database", Status.FAULT, " ".join(str(error).split()), remedy))
        bill = Bill()
        asyncio.run(self._check(bill, has_database=has_database, with_model=not skip_model))
        summary = checks.summary(self._found, bill)
        if any(finding.status is Status.FAULT for finding in self._found):
            raise CommandError(summary)
        self.stdout.write(summary)

    async def _check(self, bill: Bill, *, has_database: bool, with_model: bool) -> None:
        if not has_database:
            database.thread.set(database.Scratch())
        async for finding in checks.run(bill, with_model=with_model):
            self._report(finding)

    def _report(self, finding: Finding) -> None:
        self._found.append(finding)
        self.stdout.write(f"{finding.status:<8} {finding.name:<10} {finding.detail}")
        if finding.remedy:
            self.stdout.write(f"{'':<19} Remedy: {finding.remedy}")
        self.stdout.flush()
