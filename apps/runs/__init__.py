"""The record of the agent's work, and the lease that lets one process do it."""
