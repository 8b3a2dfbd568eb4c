"""Hides sentences that only announce the agent's next move, while the text streams."""

from apps.narration.filter import Filter
from apps.narration.judge import MAX_PATTERN_LENGTH, MAX_PATTERNS, check_pattern

__all__ = ["MAX_PATTERNS", "MAX_PATTERN_LENGTH", "Filter", "check_pattern"]
