"""Checking an installation and its model: `agentchat doctor` and `agentchat evaluate`."""
