"""Calls to the model, one attempt at a time."""

import asyncio
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from urllib.parse import quote

from .assembler import Assembler
from .errors import TIMED_OUT, ModelError, ThinkingUnsupported, Transient, UnknownRoute
from .models import Abilities, read_abilities
from .reply import Reply
from .request import Request, build_body
from .values import Json

LOOKUP_SECONDS = 3.0
CHECK_SECONDS = 20.0
_GREETING: list[Json] = [{"role": "user", "content": "Hi"}]


class Client:
    """Shared by any number of tasks on one event loop. Every failure is a ModelError."""

    def __init__(self, api_key: str, base_url: str | None, read_seconds: float = 300) -> None:
        # The SDK takes seconds to import, and most commands never call a model.
        from .service import Service

        self._service = Service(api_key, base_url, read_seconds)
        self._read_seconds = read_seconds
        self._known: dict[str, Abilities] = {}
        self._lookups: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def stream(self, request: Request, assembler: Assembler) -> Reply:
        """Make one attempt, feeding a fresh `assembler`. Cancelling closes the connection."""
        abilities = await self._abilities(request.model)
        try:
            return await self._attempt(request, abilities, assembler)
        except ThinkingUnsupported:
            if not abilities.thinks:
                raise
        # The refusal came before any event, so the assembler is still fresh.
        abilities = self._known[request.model] = replace(abilities, thinks=False)
        return await self._attempt(request, abilities, assembler)

    async def window(self, model: str) -> int | None:
        """Return how many tokens the model can read, or None if the service does not say."""
        return (await self._abilities(model)).window

    async def check_key(self, model: str) -> None:
        """Raise ModelError unless the service answers and accepts the key for this model.

        Counting tokens is free. Only a server that cannot count is asked to generate, one token.
        """
        try:
            async with asyncio.timeout(CHECK_SECONDS):
                if not await self._counts_tokens(model):
                    one_token = Abilities(max_output=1, thinks=False)
                    await self._attempt(Request(model, "", [], _GREETING), one_token, Assembler())
        except TimeoutError:
            raise Transient(TIMED_OUT) from None

    async def aclose(self) -> None:
        await self._service.aclose()

    async def _attempt(self, request: Request, abilities: Abilities, assembler: Assembler) -> Reply:
        body, assembler.abilities = build_body(request, abilities), abilities
        try:
            await self._service.stream("/v1/messages", body, assembler.feed)
        except Transient:
            # A connection that breaks after the last event has lost nothing.
            if not assembler.complete:
                raise
        return assembler.finish()

    async def _counts_tokens(self, model: str) -> bool:
        body = {"model": model, "messages": _GREETING}
        try:
            answer = await self._service.post("/v1/messages/count_tokens", body)
        except UnknownRoute:
            return False
        return isinstance(answer, dict) and "input_tokens" in answer

    async def _abilities(self, model: str) -> Abilities:
        """Ask once per model, even if that fails, so that only the first call waits."""
        async with self._lookups[model]:
            if model not in self._known:
                self._known[model] = read_abilities(await self._describe(model))
        return self._known[model]

    async def _describe(self, model: str) -> object:
        with suppress(ModelError, TimeoutError):
            async with asyncio.timeout(min(LOOKUP_SECONDS, self._read_seconds)):
                return await self._service.get(f"/v1/models/{quote(model, safe='')}")
        return None
