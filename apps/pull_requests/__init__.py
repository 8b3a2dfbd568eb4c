"""A conversation's pull request: drafting, opening and following it, and its feedback."""
