"""The filter for one model reply."""

from apps.narration.block import Block
from apps.narration.judge import Judge


class Filter:
    """Separates a reply's narration from the text to show.

    What is returned is final, and does not depend on how the text was cut into chunks. A sentence
    that one of `patterns` matches is hidden too; a bad pattern, or too many, raises Refusal.
    """

    def __init__(self, patterns: tuple[str, ...] = ()) -> None:
        self.hidden: list[str] = []
        self.spans: list[tuple[int, int]] = []
        """Where each entry of `hidden` starts and ends in all the text that was fed."""
        self._judge = Judge(patterns)
        self._block = Block(self._judge, self._hide)
        self._block_start = 0
        self._has_shown = False
        # The raw text of each block, kept only while the reply has shown nothing.
        self._unseen: list[list[str]] = [[]]

    def feed(self, chunk: str) -> str:
        """Take the next piece of the current block, and return the text that can be shown now."""
        if self._has_shown:
            return self._block.feed(chunk)
        self._unseen[-1].append(chunk)
        return self._show(self._block.feed(chunk))

    def end_block(self, tool_follows: bool) -> str:
        """Return the rest of the current block, and get ready for another.

        If no tool call follows and the reply has shown nothing, its narration is the answer: it is
        returned, and leaves `hidden` and `spans`.
        """
        rest = self._show(self._block.end(tool_follows))
        self._block_start += self._block.received
        self._block = Block(self._judge, self._hide)
        if self.hidden and not (tool_follows or self._has_shown):
            self.hidden.clear()
            self.spans.clear()
            blocks = ("".join(chunks).strip() for chunks in self._unseen)
            return self._show("\n\n".join(filter(None, blocks)))
        self._unseen.append([])
        return rest

    def _hide(self, sentence: str, start_in_block: int) -> None:
        start = self._block_start + start_in_block
        self.hidden.append(sentence)
        self.spans.append((start, start + len(sentence)))

    def _show(self, text: str) -> str:
        self._has_shown = self._has_shown or bool(text.strip())
        return text
