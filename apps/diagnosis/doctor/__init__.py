"""Checks of the server and of its model, each fault with its remedy."""
