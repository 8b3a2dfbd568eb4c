"""The filter for one model reply: it holds text back, and then releases it or cuts it out."""

import re
from collections.abc import Callable

from apps.narration.judge import Judge
from apps.narration.language import Hide
from apps.narration.scanner import Scanner

HOLD_LIMIT = 400
"""The most characters that are ever held back. A sentence still in doubt by then is shown."""

# The space after a sentence, and enough of what follows to tell what kind of thing it is.
_SEQUEL = re.compile(r"\s*+(?:[^\W\d]|.{3})", re.DOTALL)

_PARAGRAPH_BREAK = 2
_UNDERLINE = re.compile(r"[^\S\n]*\n(?:===|---)")
_MARKER_IN_SAME_LINE = re.compile(r"[^\S\n]*(?:[#>|]|[-+*]\s|\d{1,2}[.)](?!\d)|```|~~~)")
_SAME_PARAGRAPH = re.compile(r"[^\S\n]*\n?[^\S\n]*(\S)")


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
        self._block = _Block(self._judge, self._hide)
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
        self._block = _Block(self._judge, self._hide)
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


class _Block:
    """One text block. A sentence's fate rests only on the HOLD_LIMIT characters from its start."""

    def __init__(self, judge: Judge, on_hidden: Callable[[str, int], None]) -> None:
        self._judge = judge
        self._on_hidden = on_hidden
        self._scanner = Scanner()
        self._seam = _Seam()
        self._tool_follows: bool | None = None
        self._verdict: Hide | None = None  # of the scanner's first sentence, while that waits
        # These offsets count from the start of the block.
        self._text = ""
        self._text_start = 0
        self._settled = 0
        self.received = 0
        self._deadline = 0  # up to here, only the end of the block can settle anything

    def feed(self, chunk: str) -> str:
        """Take more text, and return what is now certain to be shown."""
        holding = self._settled < self.received
        self.received += len(chunk)
        if not (self._scanner.feed(chunk) or holding):
            self._settled = self.received
            self._seam.see(chunk)
            return chunk
        self._text = self._text[self._settled - self._text_start :] + chunk if holding else chunk
        self._text_start = self._settled
        if self.received <= self._deadline:
            return ""
        return self._settle() if self._scanner.sentences else self._release(self._first_doubt())

    def end(self, tool_follows: bool) -> str:
        """Decide everything that is still held, and return what is to be shown of it."""
        self._tool_follows = tool_follows
        self._scanner.end()
        return self._settle()

    def _settle(self) -> str:
        shown: list[str] = []
        sentences = self._scanner.sentences
        while sentences:
            start, end = sentences[0]
            if start >= self._settled:
                shown.append(self._release(start))
                if (filling := self._settle_sentence(start, end)) is None:
                    return "".join(shown)
                shown.append(filling)
            sentences.popleft()
            self._verdict = None
        shown.append(self._release(self._first_doubt()))
        return "".join(shown)

    def _settle_sentence(self, start: int, end: int) -> str | None:
        """Cut the sentence if it is narration. Return what fills the cut, or None to wait."""
        if end - start >= HOLD_LIMIT:
            return ""
        sentence = self._slice(start, end).rstrip()
        sequel = self._slice(start + len(sentence), start + HOLD_LIMIT)
        overdue = self.received - start > HOLD_LIMIT
        ended = self._tool_follows is not None and not overdue
        hide = self._judge_in_place(sentence, sequel, ended=ended)
        if hide is Hide.NEVER:
            return ""
        if hide is Hide.ALWAYS or (ended and self._tool_follows):
            return self._cut(sentence, sequel)
        if ended or overdue:
            return ""
        if hide in (Hide.BEFORE_TOOL, Hide.NEXT_TO_TOOL):
            self._deadline = start + HOLD_LIMIT
        return None

    def _cut(self, sentence: str, sequel: str) -> str:
        gap = sequel.removesuffix(sequel.lstrip())
        self._on_hidden(sentence, self._settled)
        self._settled += len(sentence) + len(gap)
        return self._seam.close(gap) if sequel != gap else ""

    def _judge_in_place(self, sentence: str, sequel: str, *, ended: bool) -> Hide | None:
        """Judge the sentence together with its sequel. Return None until enough of that is here."""
        self._verdict = self._verdict or self._judge.verdict(sentence)
        if self._verdict is Hide.NEVER or (
            self._verdict is Hide.AS_FILLER and not self._judge.may_announce(sequel)
        ):
            return Hide.NEVER
        if not (ended or _SEQUEL.match(sequel)):
            return None
        if not sequel or sequel.isspace():
            return self._verdict
        # With text after it, a colon or a title introduces that text and not the tool call.
        leads_in = sentence[-1] in ":：" or sentence[0] in "#*"
        introduces = leads_in and self._verdict is Hide.NEXT_TO_TOOL
        return Hide.NEVER if introduces or _depends_on(sequel, sentence) else self._verdict

    def _first_doubt(self) -> int:
        """Return the offset up to which the text holds no narration."""
        start = self._scanner.unfinished
        if (
            start is not None
            and start >= self._settled
            and self.received - start <= HOLD_LIMIT
            and self._judge.may_hide(self._slice(start, self.received))
        ):
            return start
        return self._scanner.cursor.offset

    def _release(self, end: int) -> str:
        if end == self._settled:
            return ""
        text = self._slice(self._settled, end)
        self._settled = end
        self._seam.see(text)
        return text

    def _slice(self, start: int, end: int) -> str:
        return self._text[start - self._text_start : end - self._text_start]


def _depends_on(sequel: str, sentence: str) -> bool:
    """Say whether the text after a sentence would be broken without it.

    It would be if it underlines the sentence as a heading, turns into a marker once it starts the
    line, or carries the sentence on. Only its first three visible characters count.
    """
    sequel = sequel[: len(sequel) - len(sequel.lstrip()) + 3]
    if _UNDERLINE.match(sequel) or _MARKER_IN_SAME_LINE.match(sequel):
        return True
    following = _SAME_PARAGRAPH.match(sequel)
    return bool(following and following[1].islower() and sentence[-1] not in ".!…:。！：")


class _Seam:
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
