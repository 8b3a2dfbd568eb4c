"""What waits for a user, and the mail about it."""
