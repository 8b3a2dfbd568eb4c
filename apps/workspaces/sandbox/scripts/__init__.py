"""Programs that start a command. Each runs as its own process and imports nothing of ours."""
