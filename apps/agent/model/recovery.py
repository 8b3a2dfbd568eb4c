"""Leaving out of the history what the model service refuses, so that the conversation goes on.

The service seldom says what it objects to. So a suspect is first left out on trial, and only for
good if the request then succeeds. Both are rows, so a restart sends the same history again.
"""

import asyncio
import re
from collections.abc import Iterable, Iterator, Sequence

from apps import llm, media
from apps.agent.agent import Agent
from apps.agent.database import db
from apps.agent.prompt import sizes
from apps.agent.prompt.entries import Shown
from apps.contexts.models import Json, Message
from apps.text import clean, listing

_REPLIES_BACK = (0, 1, 4, 16, None)
_RECENT_EXCHANGES = 8
"""How many recent exchanges to try leaving out singly. Older ones are tried in halves."""
_PAST_NOTICE = (
    "The model service kept refusing something earlier in this conversation. "
    "The model goes on without {}. Repeat anything that it still needs to know."
)
_TRIED_SINGLY = 4
_LARGE_WINDOW = 1_000_000
_PAGES_IN_A_SMALLER_WINDOW = 100

Suspect = tuple[frozenset[str], str]
"""Keys to leave out, and the notice for the user if that helps."""


class Trials:
    """Finds what the API rejects by leaving out parts of the history, each at most once."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._tried: set[frozenset[str]] = set()
        self._notice = ""
        self._has_repeated = False

    async def without_media(self, error: llm.ModelError, turns: list[Json]) -> bool:
        """Leave out pictures or PDFs of the rejected `turns`. Return whether to ask again."""
        shown = self._agent.history.media()
        paths = error.paths if isinstance(error, llm.RequestRejected) else []
        named = {id(_block_at(path, turns)) for path in paths}
        if certain := [each for each in shown if id(each.block) in named]:
            self._tried.clear()
            keys, notice = _suspect(certain, str(error))
            await db(_store, self._agent, notice, keys=sorted(keys))
            return True
        if shown and self._repeats(error):
            return True
        return await self._next(_suspect(group, str(error)) for group in _groups(shown, error))

    async def without_unread_media(self, error: llm.ModelError) -> bool:
        """After repeated server errors, leave out pictures and PDFs that were never answered."""
        unread = [each for each in self._agent.history.media() if each.is_unread]
        return await self._next([_suspect(unread, str(error))])

    async def without_past(self, error: llm.ModelError | None = None) -> bool:
        """Leave out a part of what came before, the smallest first. Return whether to ask again."""
        if self._repeats(error):
            return True
        history = self._agent.history
        exchanges = history.exchanges()
        groups = [[each] for each in reversed(exchanges[-_RECENT_EXCHANGES:])]
        older = exchanges[:-_RECENT_EXCHANGES]
        groups += [older[len(older) // 2 :], older[: len(older) // 2]]
        suspects = [
            *((history.keys_back_to(replies), _last(replies)) for replies in _REPLIES_BACK),
            *((frozenset().union(*group), _earlier(len(group))) for group in groups),
        ]
        # Without its brief, a sub-agent would have no task.
        spared = history.brief_keys() if self._agent.parent else set()
        return await self._next(
            (keys - spared, _PAST_NOTICE.format(what))
            for keys, what in sorted(suspects, key=lambda suspect: len(suspect[0]))
        )

    def _repeats(self, error: llm.ModelError | None) -> bool:
        """Ask once more, unchanged, after a refusal (None) or a rejection that names no cause.

        It may have been chance, or a gateway's passing fault. The first suspect would be blamed.
        """
        is_vague = type(error) is llm.RequestRejected and not (error.about or error.paths)
        repeats = (is_vague or error is None) and not (self._has_repeated or self._tried)
        self._has_repeated |= repeats
        return repeats

    async def confirm(self) -> None:
        """The request has succeeded, so leave out for good what was left out on trial."""
        if keys := self._agent.history.on_trial:
            await db(_store, self._agent, self._notice, keys=sorted(keys))

    async def _next(self, suspects: Iterable[Suspect]) -> bool:
        for keys, notice in suspects:
            if keys and keys not in self._tried:
                self._tried.add(keys)
                self._notice = notice
                await db(_store, self._agent, on_trial=sorted(keys))
                return True
        return False


async def end_trial(agent: Agent) -> None:
    """Put back what was left out on a trial that failed or was interrupted."""
    if agent.history.on_trial:
        await db(_store, agent, on_trial=[])


async def after_refusal(agent: Agent) -> str:
    """Leave out what the model declined to read. Return a sentence that tells the user so."""
    await end_trial(agent)
    # Without its brief, a sub-agent that is resumed would have no task.
    keys, is_message = agent.history.unread_keys(with_messages=not agent.parent)
    await db(_store, agent, keys=sorted(keys), failed=True)
    if not keys or agent.parent:
        return ""
    what = "Your last message is" if is_message else "The last results are"
    return f"{what} left out from here on, so you can go on with something else."


async def after_rejection(agent: Agent) -> None:
    """Record the failure. If the next request fails too, the past is searched for a cause."""
    await db(_store, agent, failed=True)


async def limit_pages(agent: Agent, window: int) -> None:
    """Leave out the PDFs that one request can't hold, keeping the newest."""
    if not (pdfs := [each for each in agent.history.media() if each.block["type"] == "document"]):
        return
    allowed = media.MAX_PAGES if window >= _LARGE_WINDOW else _PAGES_IN_A_SMALLER_WINDOW
    room = limit = min(allowed, window // sizes.LEAST_PAGE_TOKENS)
    counts = await asyncio.to_thread(lambda: [media.pages(each.block) for each in pdfs])
    excess: list[Shown] = []
    for each, pages in zip(reversed(pdfs), reversed(counts), strict=True):
        if pages > room:
            excess.insert(0, each)
        else:
            room -= pages
    if excess:
        keys, notice = _suspect(excess, f"This model takes {limit} PDF pages in all at a time.")
        await db(_store, agent, notice, keys=sorted(keys))


def _groups(shown: list[Shown], error: llm.ModelError) -> Iterator[list[Shown]]:
    """Yield the likely causes, those that would lose the least first."""
    about = error.about if isinstance(error, llm.RequestRejected) else ""
    likely = [each for each in shown if each.block["type"] == about] or shown
    unread = [each for each in likely if each.is_unread]
    if isinstance(error, llm.RequestTooLarge | llm.WindowExceeded):
        read, total = len(likely) - len(unread), len(likely)
        for oldest in sorted({(read + 1) // 2, read, (read + total) // 2, max(total - 1, 0)}):
            yield likely[:oldest]
    else:
        yield from ([each] for each in reversed(likely[-_TRIED_SINGLY:]))
        yield unread
    yield likely
    yield shown


def _block_at(path: str, turns: list[Json]) -> object:
    message, *places = map(int, re.findall(r"\d+", path))
    try:
        block = turns[message]
        for place in places:
            block = block["content"][place]
    except (LookupError, TypeError):
        return None
    return block


def _suspect(group: Sequence[Shown], why: str) -> Suspect:
    names = listing([each.name for each in group])
    notice = f"The model goes on without seeing {names}. {why}"
    return frozenset(each.key for each in group), notice


def _last(replies: int | None) -> str:
    match replies:
        case None:
            return "all that came before"
        case 0:
            return "what it was sent since its last reply, other than your latest message"
        case 1:
            return "its last reply, with what prompted it and what followed"
    return f"up to {replies} of its last replies, with what prompted and followed them"


def _earlier(count: int) -> str:
    if count == 1:
        return "one earlier message of yours, and the work on it"
    return f"{count} of your earlier messages, and the work on them"


def _store(agent: Agent, notice: str = "", **left_out: object) -> None:
    with agent.lease.changing() as revision:
        agent.context.messages.create(
            revision=revision,
            speaker=Message.Speaker.SYSTEM,
            topic=Message.Topic.LEFT_OUT,
            text=clean(notice),
            left_out=left_out,
        )
    agent.store.load()
