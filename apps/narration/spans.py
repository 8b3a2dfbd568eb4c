"""Tracks inline code, quotations and brackets, inside which no sentence starts or ends."""

_CLOSERS = dict(zip("([“«‘（「『\"'", ")]”»’）」』\"'", strict=True))
_APOSTROPHES = "'‘’"


class Spans:
    """The spans that are open at one point of a text."""

    def __init__(self) -> None:
        self._awaited: list[str] = []
        self._backticks = 0

    @property
    def open(self) -> bool:
        return bool(self._backticks or self._awaited)

    def see_backticks(self, before: str, count: int) -> None:
        """Open inline code, or close it if it was opened by as many backticks."""
        if not self._backticks:
            self._backticks = count - 1 if before == "\\" else count
        elif self._backticks == count:
            self._backticks = 0

    def see_mark(self, before: str, mark: str, after: str) -> None:
        """Open or close a span, given a punctuation mark and the characters on either side."""
        if self._backticks or (mark in _APOSTROPHES and before.isalnum() and after.isalnum()):
            return
        if self._awaited and mark == self._awaited[-1]:
            self._awaited.pop()
        # After a letter or digit, a straight quote is a possessive or a unit: users', 27".
        elif mark in _CLOSERS and not (mark in "'\"" and before.isalnum()):
            self._awaited.append(_CLOSERS[mark])

    def end_paragraph(self) -> None:
        """Forget what was left open, except quoted speech, which may run on."""
        self._backticks = 0
        self._awaited = [closer for closer in self._awaited[:1] if closer in '"”»」']
