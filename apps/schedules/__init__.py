"""Running a template with nobody watching: on a schedule, or by one API call."""
