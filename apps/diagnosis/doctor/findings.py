"""What one check found."""

from dataclasses import dataclass
from enum import StrEnum


class Status(StrEnum):
    OK = "ok"
    FAULT = "fault"
    SKIPPED = "skipped"
    """Not configured, or impossible to check. That is no fault."""


@dataclass(frozen=True)
class Finding:
    name: str
    status: Status
    detail: str
    remedy: str = ""


class Fault(Exception):
    def __init__(self, detail: str, remedy: str) -> None:
        super().__init__(detail)
        self.remedy = remedy


class Skipped(Exception):
    """The text says why."""
