"""Turning replies, code and diffs into HTML."""
