"""Writes to plans: People make `decisions` and `reviews`, and the running agent the rest."""
