import time

from channels.layers import InMemoryChannelLayer


class Layer(InMemoryChannelLayer):
    """The stock layer scans every channel for expired messages on each send and receive."""

    _next_scan = 0.0

    def _clean_expired(self) -> None:
        if (now := time.monotonic()) >= self._next_scan:
            self._next_scan = now + 1
            super()._clean_expired()  # type: ignore[misc]  # private, so absent from the stubs
