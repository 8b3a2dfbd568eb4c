"""Each user's calendar: the built-in one, or a CalDAV account."""
