"""Keeps the Markdown around a hidden sentence as it was."""

import re

_PARAGRAPH_BREAK = 2
_UNDERLINE = re.compile(r"[^\S\n]*\n(?:===|---)")
_MARKER_IN_SAME_LINE = re.compile(r"[^\S\n]*(?:[#>|]|[-+*]\s|\d{1,2}[.)](?!\d)|```|~~~)")
_SAME_PARAGRAPH = re.compile(r"[^\S\n]*\n?[^\S\n]*(\S)")


def depends_on(sequel: str, sentence: str) -> bool:
    """Say whether the text after a sentence would be broken without it.

    It would be if it underlines the sentence as a heading, turns into a marker once it starts the
    line, or carries the sentence on. Only its first three visible characters count.
    """
    sequel = sequel[: len(sequel) - len(sequel.lstrip()) + 3]
    if _UNDERLINE.match(sequel) or _MARKER_IN_SAME_LINE.match(sequel):
        return True
    following = _SAME_PARAGRAPH.match(sequel)
    return bool(following and following[1].islower() and sentence[-1] not in ".!…:。！：")


class Seam:
    """Counts the line breaks at the end of the shown text, so that a cut adds only missing ones."""

    def __init__(self) -> None:
        self._breaks = _PARAGRAPH_BREAK

    def see(self, shown: str) -> None:
        """Take note of text that is being shown."""
        if visible := shown.rstrip():
            self._breaks = shown.count("\n", len(visible))
        else:
            self._breaks += shown.count("\n")

    def close(self, gap: str) -> str:
        """Return what is still needed of the white space that followed a hidden sentence."""
        if "\n" not in gap:
            return ""
        missing = max(0, min(gap.count("\n"), _PARAGRAPH_BREAK) - self._breaks)
        self._breaks += missing
        newline = "\r\n" if "\r\n" in gap else "\n"
        indent = gap.rpartition("\n")[2]
        return newline * missing + indent
