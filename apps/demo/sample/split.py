"""Dividing a bill."""


def shares(total, people):
    """Return what each person pays, in cents."""
    if people < 1:
        raise ValueError("A bill needs at least one person.")
    return [total // people] * people
