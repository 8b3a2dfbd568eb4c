"""Proof that an installation works: the checks of `doctor`, and the tasks of `evaluate`."""
