import logging
import re

_FEED = re.compile(r"(?:(?<=/calendar/feed/)|(?<=/team/join/))[\w.-]+")


class HideFeedSecrets(logging.Filter):
    """Django logs the path of a request that fails."""

    def filter(self, record: logging.LogRecord) -> bool:
        if _FEED.search(message := record.getMessage()):
            record.msg, record.args = _FEED.sub("…", message), ()
        return True
