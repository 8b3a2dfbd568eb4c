"""Asking the model. Start at `rounds.py`."""
