"""Each user's calendar: the built-in one, or a CalDAV account.

icalendar and caldav are slow to load, so `services` and `dav` are imported where they are used.
"""
