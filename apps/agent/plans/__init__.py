"""Proposing plans and carrying them out."""
