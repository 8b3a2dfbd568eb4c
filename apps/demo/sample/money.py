"""Amounts as people write them, and as cents."""

from decimal import Decimal


def to_cents(amount):
    return int(Decimal(amount) * 100)


def to_text(cents):
    return f"{cents // 100}.{cents % 100:02}"
