"""Tools from MCP servers that the operator defines and users connect to."""
