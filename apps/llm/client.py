"""Calls to the model, one attempt at a time."""

import asyncio
import math
import time
from collections import defaultdict
from dataclasses import replace
from urllib.parse import quote

from .assembler import Assembler
from .cloud_settings import Cloud
from .errors import (
    TIMED_OUT,
    EffortUnsupported,
    ModelError,
    ThinkingUnsupported,
    Transient,
    UnknownModel,
    UnknownRoute,
)
from .models import Abilities, read_abilities
from .reply import Reply
from .request import UPDATES_BETA, Request, build_body
from .values import Json

LOOKUP_SECONDS = 3.0
LOOKUP_AGAIN_SECONDS = 2.0
"""After a failed look-up. It doubles with each further failure."""
_LONGEST_PAUSE_SECONDS = 600
CHECK_SECONDS = 20.0
_GREETING: list[Json] = [{"role": "user", "content": "Hi"}]


class Client:
    """Shared by any number of tasks on one event loop. Every failure is a ModelError."""

    def __init__(
        self,
        api_key: str,
        base_url: str | None,
        read_seconds: float = 300,
        workspace_id: str = "",
        cloud: Cloud | None = None,
    ) -> None:
        # The SDK takes seconds to import, and most commands never call a model.
        from .clouds import CloudService
        from .service import Service

        self._service = (
            CloudService(cloud, read_seconds)
            if cloud
            else Service(api_key, base_url, read_seconds, workspace_id)
        )
        self._read_seconds = read_seconds
        self._known: dict[str, Abilities] = {}
        self._failed: dict[str, tuple[float, float]] = {}
        """For each model whose look-up failed: when to ask again, and after how long a pause."""
        self._lookups: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def stream(self, request: Request, assembler: Assembler) -> Reply:
        """Make one attempt, feeding a fresh `assembler`. Cancelling closes the connection."""
        abilities = await self._abilities(request.model)
        # A refusal of a parameter comes before any event, so the assembler stays fresh.
        while True:
            try:
                return await self._attempt(request, abilities, assembler)
            except (ThinkingUnsupported, EffortUnsupported) as error:
                fewer = _without_refused(abilities, error)
                if fewer == abilities or assembler.has_begun:
                    raise
                abilities = self._known[request.model] = fewer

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
        beta = UPDATES_BETA if abilities.writes_updates else ""
        try:
            await self._service.stream("/v1/messages", body, assembler, beta)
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
        """Ask once per model. After a failure, assume the defaults and ask again later."""
        async with self._lookups[model]:
            due, pause = self._failed.get(model, (math.inf, 0))
            if model not in self._known or time.monotonic() >= due:
                try:
                    self._known[model] = read_abilities(model, await self._describe(model))
                    self._failed.pop(model, None)
                except (ModelError, TimeoutError):
                    self._known.setdefault(model, read_abilities(model, None))
                    pause = min(2 * pause or LOOKUP_AGAIN_SECONDS, _LONGEST_PAUSE_SECONDS)
                    self._failed[model] = (time.monotonic() + pause, pause)
        return self._known[model]

    async def _describe(self, model: str) -> object:
        try:
            async with asyncio.timeout(min(LOOKUP_SECONDS, self._read_seconds)):
                return await self._service.get(f"/v1/models/{quote(model, safe='')}")
        except (UnknownRoute, UnknownModel):
            return None


_shared: dict[tuple[str, str | None, str, Cloud | None], Client] = {}


def shared_client(
    api_key: str, base_url: str | None, workspace_id: str, cloud: Cloud | None = None
) -> Client:
    """Return the client whose connections all the runs on the process's event loop share."""
    if (key := (api_key, base_url, workspace_id, cloud)) not in _shared:
        _shared[key] = Client(api_key, base_url, workspace_id=workspace_id, cloud=cloud)
    return _shared[key]


async def close_shared_clients() -> None:
    while _shared:
        await _shared.popitem()[1].aclose()


def _without_refused(abilities: Abilities, error: ModelError) -> Abilities:
    if isinstance(error, EffortUnsupported):
        return replace(abilities, efforts=())
    if abilities.writes_updates:
        return replace(abilities, writes_updates=False)
    return replace(abilities, thinks=False)
