"""Getting the work out: a patch, a zip, a branch or Apply. And keeping up with the source."""
