"""Conversations, their messages, and the revisions that browsers follow."""
