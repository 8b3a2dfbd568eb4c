"""Writes to runs: `requests` are made by people, and the rest by the lease's holder."""
