"""Filling an empty workspace from a local folder or a git host. A failure leaves it empty."""
