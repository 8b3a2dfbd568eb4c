"""Exporting a conversation, and running its record through today's code."""
