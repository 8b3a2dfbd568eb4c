"""Writes to plans. `decisions` and `reviews` serve people; the others serve the agent."""
