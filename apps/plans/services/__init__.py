"""Writes to plans: `decisions` are made by people, and the rest by the lease's holder."""
