"""The agent. Start reading at loop.py."""
