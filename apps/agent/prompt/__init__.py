"""What the model is sent: the system prompt, notes and history."""
