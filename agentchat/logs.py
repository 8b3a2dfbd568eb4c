"""Keeping secrets out of the log."""

import logging
import re

_SECRET = re.compile(r"(?:(?<=/calendar/feed/)|(?<=/team/join/))[\w.-]+")


class HideSecretPaths(logging.Filter):
    """Django logs a failed request's path, which for a feed or an invitation is a secret."""

    def filter(self, record: logging.LogRecord) -> bool:
        if _SECRET.search(message := record.getMessage()):
            record.msg, record.args = _SECRET.sub("…", message), ()
        return True
