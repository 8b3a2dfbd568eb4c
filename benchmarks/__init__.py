"""agentchat beside its peers. docs/contributing/performance.md has the method."""
