"""Exporting a conversation, and running it again from that record. Start at `player.py`."""
