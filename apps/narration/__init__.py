"""Hides sentences that only announce the agent's next move, while the text streams."""

from apps.narration.filter import Filter

__all__ = ["Filter"]
