"""Agent profiles: what operators can set about each kind of agent."""
