"""What the operator decides for the whole server: the key, source roots and the sandbox."""
