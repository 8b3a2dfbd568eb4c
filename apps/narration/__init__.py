"""Hides sentences that only announce the agent's next move, while the text streams."""

from apps.narration.extras import MAX_PATTERN_LENGTH, MAX_PATTERNS, check_pattern
from apps.narration.filter import Filter

__all__ = ["MAX_PATTERNS", "MAX_PATTERN_LENGTH", "Filter", "check_pattern"]
