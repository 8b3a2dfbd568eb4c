"""Getting the work out: a patch, a zip, a new branch, or Apply."""
