"""Inviting people, and deactivating them."""
