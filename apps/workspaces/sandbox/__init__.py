"""Running commands that nobody trusts."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    seconds: int = 120
    max_seconds: int = 1800
    memory_bytes: int = 4 * 2**30
    file_bytes: int = 2**30
    log_bytes: int = 100 * 2**20


class Sandbox:
    name: str
    label: str
