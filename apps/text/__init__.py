"""Making outside text safe to store and small enough to send."""

import re
from collections.abc import Sequence
from decimal import Decimal

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def clean(text: str) -> str:
    """Replace NUL and lone surrogates, which databases and the model's API refuse."""
    return _UNSTORABLE.sub("\N{REPLACEMENT CHARACTER}", text)


def shorten(text: str, limit: int) -> str:
    """Return at most `limit` characters: the head and the tail, around a note of the cut."""
    if len(text) <= limit:
        return text
    note = "\n[… {:,} characters left out …]\n"
    half = max(limit - len(note.format(len(text))), 0) // 2
    return (text[:half] + note.format(len(text) - 2 * half) + text[len(text) - half :])[:limit]


def listing(names: Sequence[str], limit: int = 20) -> str:
    """Join the first few names, and count the rest."""
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more


def dollars(amount: Decimal | float) -> str:
    """Whole cents, unless that would hide the amount or round a limit."""
    if amount >= 1 or amount == round(amount, 2):
        return f"${amount:,.2f}"
    return f"${max(amount, 0.0001):.4f}".removesuffix("0").removesuffix("0")


def escape_markdown(line: str) -> str:
    return re.sub(r"([\\`*_\[\]<>#&~|])", r"\\\1", line)


def fenced(text: str) -> str:
    """A Markdown code block that nothing in the text can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"
