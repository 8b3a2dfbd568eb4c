"""What the agent has changed in a workspace: whose it is, and undoing it."""
