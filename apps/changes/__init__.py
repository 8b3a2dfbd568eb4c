"""What the agent has changed in a workspace: which call did it, and undoing it."""
