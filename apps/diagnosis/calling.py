"""The way to the model, and a count of what has been spent there."""

from dataclasses import dataclass, replace
from decimal import Decimal

from django.conf import settings

from apps import llm
from apps.installation import keys


def client(key: str, read_seconds: float) -> llm.Client:
    """Return a client like the loop's, for this event loop and with this much patience."""
    base_url, workspace_id = settings.ANTHROPIC_BASE_URL, settings.ANTHROPIC_WORKSPACE_ID
    return llm.Client(key, base_url or None, read_seconds, workspace_id, keys.cloud())


def to_administrator(error: llm.ModelError) -> str:
    """Whoever reads this is the administrator that other users are told to ask."""
    return (
        str(error)
        .replace("Ask an administrator to", "Please")
        .replace("ask an administrator to ", "")
    )


@dataclass
class Bill:
    calls: int = 0
    usd: Decimal = Decimal(0)
    has_unpriced: bool = False

    def charge(self, model: str, assembler: llm.Assembler) -> None:
        """Add the cost of a call, however it ended."""
        usage = assembler.usage
        if estimate := assembler.estimated_output:
            usage = replace(usage, output_tokens=estimate)
        cost = llm.cost(model, usage, llm.Price.table(settings.AGENTCHAT_PRICES))
        self.usd += cost or 0
        self.has_unpriced |= cost is None

    def __add__(self, other: "Bill") -> "Bill":
        has_unpriced = self.has_unpriced or other.has_unpriced
        return Bill(self.calls + other.calls, self.usd + other.usd, has_unpriced)

    def __str__(self) -> str:
        cost = f"${self.usd:.4f}"
        if self.has_unpriced:
            cost = f"at least {cost}" if self.usd else "no known price"
        return f"{self.calls} model call{'' if self.calls == 1 else 's'}, {cost}"
