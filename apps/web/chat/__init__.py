"""What a conversation's page shows. Start at `updates.py`."""
