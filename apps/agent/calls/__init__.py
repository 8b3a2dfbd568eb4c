"""Carrying out tool calls. Start at `runner.py`."""
