"""A conversation's files: paths, sources, git and the sandbox. No Django."""
