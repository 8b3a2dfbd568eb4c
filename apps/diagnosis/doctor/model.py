"""Checks of the model, by a few real calls through the loop's own client."""

import asyncio
import io
import secrets
import time
from collections.abc import Sequence

from django.conf import settings

from apps import llm, media
from apps.agent.prompt import blocks, prompts
from apps.diagnosis.calling import Bill, to_administrator
from apps.diagnosis.doctor.findings import Fault
from apps.plans import validation
from apps.text import shorten
from apps.tools import TOOLS
from apps.tools.base import ToolError
from apps.tools.planning import CREATE_PLAN

CALL_SECONDS = 900
"""A model on a CPU can take minutes to read a prompt. A dead service fails `access` first."""
COLOURS = ("red", "green", "blue", "yellow")
_MAX_TOKENS = 4000
# Some models cache no prompt of under 4,096 tokens.
_LONG_PROMPT = "\n".join(f"Line {n} is only here to fill the cache." for n in range(100, 480))
_STRONGER = "Set AGENTCHAT_MODEL to a stronger model. A local server must have tool calls on."
_SERVICE = "Check the key, AGENTCHAT_MODEL, the service's address and the network, and try again."


class Checks:
    def __init__(self, client: llm.Client, bill: Bill) -> None:
        self._client, self._bill = client, bill
        self._model: str = settings.AGENTCHAT_MODEL

    async def access(self) -> str:
        try:
            await self._client.check_key(self._model)
        except llm.ModelError as error:
            raise Fault(to_administrator(error), _SERVICE) from None
        return f"The service accepts requests for {self._model}."

    async def streaming(self) -> str:
        start = time.monotonic()
        reply = await self._ask([_user("Count from one to twenty, in words.")])
        if not reply.text.strip():
            raise Fault(f"The reply held no text, and ended with {reply.stop_reason}.", _STRONGER)
        if reply.chunks < 2:
            remedy = "Turn on streaming in the gateway between agentchat and the model."
            raise Fault("The whole reply came in one piece.", remedy)
        return f"A reply came in {reply.chunks} pieces, in {time.monotonic() - start:.1f} s."

    async def tool_round(self) -> str:
        tools, code = [TOOLS["read_file"].definition()], str(100_000 + secrets.randbelow(900_000))
        # The sum gives a model that thinks only when it must a reason to.
        asked = _user(
            "Work out N, the sum of the primes between 20 and 50. "
            "Then read the file N.txt with your tool, and tell me the code in it."
        )
        first = await self._ask([asked], tools)
        if not first.calls or any(call.fault for call in first.calls):
            raise Fault(f"The model made no valid tool call. {_said(first)}", _STRONGER)
        results = [
            {"type": "tool_result", "tool_use_id": call.id, "content": f"The code is {code}."}
            for call in first.calls
        ]
        turns: list[llm.Json] = [
            asked,
            {"role": "assistant", "content": first.blocks},
            {"role": "user", "content": results},
        ]
        remedy = "A gateway must pass thinking blocks and tool results on unchanged."
        second = await self._ask(turns, tools, if_rejected=remedy)
        if code not in second.text:
            raise Fault(f"The model did not use the tool's result. {_said(second)}", _STRONGER)
        if any(block["type"] in blocks.THINKING for block in first.blocks):
            return "The model called a tool, took its thinking back, and used the result."
        return "The model called a tool and used the result. It sent no thinking to give back."

    async def cache(self) -> str:
        for _ in range(2):
            usage = (await self._ask([_user("Say OK.")], system=_LONG_PROMPT)).usage
        if not usage.cache_read_tokens:
            raise Fault(
                "A repeated prompt was not read from the cache, so each round pays for all of it.",
                "Turn on prompt caching at the service. A gateway must pass cache_control on.",
            )
        return f"{usage.cache_read_tokens:,} of {usage.prompt_tokens:,} tokens came from the cache."

    async def picture(self) -> str:
        colour = secrets.choice(COLOURS)
        question = blocks.text("Which colour fills this picture? Answer in one English word.")
        content = [await asyncio.to_thread(_square, colour), question]
        remedy = "Set AGENTCHAT_MODEL to a model that reads pictures, or attach none."
        reply = await self._ask([{"role": "user", "content": content}], if_rejected=remedy)
        if [each for each in COLOURS if each in reply.text.lower()] != [colour]:
            raise Fault(f"The model did not see that a picture is {colour}. {_said(reply)}", remedy)
        return f"The model saw that a picture is {colour}."

    async def plan(self) -> str:
        asked = _user(
            "Call agent_create_plan with two exact steps. Each calls create_file(path, content): "
            "one writes A to a.txt, and the other B to b.txt."
        )
        reply = await self._ask([asked], [CREATE_PLAN.definition()], prompts.text("planning"))
        if not (call := next((c for c in reply.calls if c.name == CREATE_PLAN.name), None)):
            raise Fault(f"The model proposed no plan. {_said(reply)}", _STRONGER)
        try:
            proposal = CREATE_PLAN.parse(CREATE_PLAN.coerced(call.arguments))
            steps = validation.checked(proposal, dict(TOOLS), network=False).steps
        except ToolError as error:
            raise Fault(shorten(" ".join(str(error).split()), 300), _STRONGER) from None
        if not steps:
            raise Fault("The model's plan has no steps.", _STRONGER)
        return "The model proposed a valid plan."

    async def _ask(
        self,
        turns: list[llm.Json],
        tools: Sequence[llm.Json] = (),
        system: str = "",
        if_rejected: str = _SERVICE,
    ) -> llm.Reply:
        limit, effort = (
            min(_MAX_TOKENS, settings.AGENTCHAT_MAX_OUTPUT_TOKENS),
            settings.AGENTCHAT_EFFORT,
        )
        request = llm.Request(self._model, system, [*tools], turns, max_tokens=limit, effort=effort)
        try:
            async with asyncio.timeout(CALL_SECONDS):
                try:
                    return await self._attempt(request)
                except llm.Transient:
                    # The loop retries too, so one dropped connection is no fault.
                    await asyncio.sleep(settings.AGENTCHAT_RETRY_MS / 1000)
                    return await self._attempt(request)
        except TimeoutError:
            remedy = "Use a faster model, or a less busy server."
            raise Fault(f"The model did not finish in {CALL_SECONDS} s.", remedy) from None
        except (llm.RequestRejected, llm.ThinkingRejected, llm.InternalError) as error:
            raise Fault(to_administrator(error), if_rejected) from None
        except llm.ModelError as error:
            raise Fault(to_administrator(error), _SERVICE) from None

    async def _attempt(self, request: llm.Request) -> llm.Reply:
        assembler = llm.Assembler()
        self._bill.calls += 1
        try:
            return await self._client.stream(request, assembler)
        finally:
            self._bill.charge(self._model, assembler)


def _user(text: str) -> llm.Json:
    return {"role": "user", "content": [blocks.text(text)]}


def _said(reply: llm.Reply) -> str:
    return f"It said: {shorten(reply.text, 150)!r}"


def _square(colour: str) -> llm.Json:
    # Pillow is slow to import, and most commands never need it.
    from PIL import Image

    Image.new("RGB", (200, 200), colour).save(file := io.BytesIO(), "PNG")
    return media.block("square.png", file.getvalue())
