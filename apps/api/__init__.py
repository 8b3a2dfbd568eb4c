"""The JSON API at /v1."""
