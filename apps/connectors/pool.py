"""The open sessions. Everything here runs on the providers' event loop."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, Any

from apps.connectors import targets
from apps.connectors.targets import SessionExpired, Target, Unreachable
from apps.tools.base import Result

if TYPE_CHECKING:
    from apps.connectors.catalogue import Catalogue
    from apps.connectors.session import Session

logger = logging.getLogger(__name__)

MAX_SESSIONS = 100
MAX_SESSIONS_PER_USER = 10

_sessions: set["Session"] = set()


async def call(target: Target, name: str, arguments: dict[str, Any]) -> Result:
    """If the session has expired at the server, the call is sent once more, in a new one."""
    session = _session_for(target)
    async with _storing_problems(target):
        with suppress(SessionExpired):
            return await session.call(name, arguments)
        return await _session_for(target).call(name, arguments)


async def reopen(target: Target, *, keep: bool = True) -> "Catalogue":
    """Start a fresh session, and return its tools. Calls in progress finish on the old one."""
    session = _open(target)
    session.retired = not keep
    async with _storing_problems(target):
        return await session.catalogue()


async def close(provider_id: int | None = None, user_id: int | None = None) -> None:
    """Close the sessions that match, failing their calls, and wait until they have ended."""
    sessions = _matching(provider_id, user_id)
    for session in sessions:
        session.close()
    if sessions:
        await asyncio.wait([session.task for session in sessions])


@asynccontextmanager
async def _storing_problems(target: Target) -> AsyncIterator[None]:
    try:
        yield
    except Unreachable as problem:
        logger.warning("provider %s failed for user %s", target.provider_id, target.user_id)
        await targets.off_loop(targets.store, target, {"problem": str(problem)})
        raise


def _session_for(target: Target) -> "Session":
    session = next((s for s in _sessions if s.target == target and s.available), None)
    return session or _open(target)


def _open(target: Target) -> "Session":
    # The SDK is slow to import. On this loop's thread, that delays no page and no run.
    from apps.connectors.session import Session

    for old in _matching(target.provider_id, target.user_id):
        old.retire()
    _make_room(_matching(None, target.user_id), MAX_SESSIONS_PER_USER, "of your sessions")
    _make_room(_matching(None, None), MAX_SESSIONS, "sessions")
    session = Session(target)
    _sessions.add(session)
    session.task.add_done_callback(lambda _: _sessions.discard(session))
    return session


def _matching(provider_id: int | None, user_id: int | None) -> list["Session"]:
    return [
        session
        for session in _sessions
        if provider_id in (None, session.target.provider_id)
        and user_id in (None, session.target.user_id)
    ]


def _make_room(sessions: list["Session"], limit: int, whose: str) -> None:
    staying = [session for session in sessions if not session.closing]
    if len(staying) < limit:
        return
    idle = [session for session in staying if not session.callers]
    if not idle:
        raise Unreachable(f"All {limit} {whose} with providers are busy. Try again in a moment.")
    min(idle, key=lambda session: session.used_at).close()
