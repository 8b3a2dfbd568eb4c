"""The filter for one model reply."""

from apps.narration.block import Block
from apps.narration.language import languages


class Filter:
    """Separates a reply's narration from the text to show.

    What is returned is final, and does not depend on how the text was cut into chunks.
    """

    def __init__(self) -> None:
        self.hidden: list[str] = []
        self._block = Block(languages(), self.hidden.append)
        self._has_shown = False
        # The raw text of each block, kept only while the reply has shown nothing.
        self._unseen: list[list[str]] = [[]]

    def feed(self, chunk: str) -> str:
        """Take the next piece of the current block, and return the text that can be shown now."""
        if not self._has_shown:
            self._unseen[-1].append(chunk)
        return self._show(self._block.feed(chunk))

    def end_block(self, tool_follows: bool) -> str:
        """Return the rest of the current block, and get ready for another.

        If no tool call follows and the reply has shown nothing, its narration is the answer: it is
        returned, and leaves `hidden`.
        """
        rest = self._show(self._block.end(tool_follows))
        self._block = Block(languages(), self.hidden.append)
        if self.hidden and not (tool_follows or self._has_shown):
            self.hidden.clear()
            blocks = ("".join(chunks).strip() for chunks in self._unseen)
            return self._show("\n\n".join(filter(None, blocks)))
        self._unseen.append([])
        return rest

    def _show(self, text: str) -> str:
        self._has_shown = self._has_shown or bool(text.strip())
        return text
