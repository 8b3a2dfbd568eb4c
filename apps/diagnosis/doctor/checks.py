"""All the checks, in order. Each returns what it saw, or raises Fault or Skipped."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable

from apps.agent.database import db
from apps.diagnosis import calling
from apps.diagnosis.calling import Bill
from apps.diagnosis.doctor import model, server
from apps.diagnosis.doctor.findings import Fault, Finding, Skipped, Status
from apps.installation import keys

logger = logging.getLogger(__name__)


async def run(bill: Bill, *, with_model: bool = True) -> AsyncIterator[Finding]:
    yield await finding("Sandbox", server.sandbox())
    yield await finding("Layers", server.layers())
    yield await finding("Disk", asyncio.to_thread(server.disk))
    yield await finding("Git", asyncio.to_thread(server.git_version))
    yield await finding("Mail", asyncio.to_thread(server.mail))
    if not with_model:
        yield Finding("Model", Status.SKIPPED, "Left out, as you asked.")
    elif key := await db(keys.api_key):
        async for found in _of_model(key, bill):
            yield found
    else:
        advice = "There is no API key yet. Add one on the set-up page, or set ANTHROPIC_API_KEY."
        yield Finding("Model", Status.SKIPPED, advice)


async def _of_model(key: str, bill: Bill) -> AsyncIterator[Finding]:
    client = await asyncio.to_thread(calling.client, key, model.CALL_SECONDS)
    checks = model.Checks(client, bill)
    try:
        # If either of these fails, the rest would only fail in the same way.
        for name, check in {"Model": checks.access, "Streaming": checks.streaming}.items():
            yield (found := await finding(name, check()))
            if found.status is Status.FAULT:
                return
        yield await finding("Tools", checks.tool_round())
        yield await finding("Cache", checks.cache())
        yield await finding("Picture", checks.picture())
        yield await finding("Plan", checks.plan())
    finally:
        await client.aclose()


async def finding(name: str, check: Awaitable[str]) -> Finding:
    try:
        return Finding(name, Status.OK, await check)
    except Skipped as reason:
        return Finding(name, Status.SKIPPED, str(reason))
    except Fault as fault:
        return Finding(name, Status.FAULT, str(fault), fault.remedy)
    except Exception as error:  # One check's surprise must not hide the others' results.
        logger.exception("the check %s failed", name)
        detail = f"The check itself failed with {type(error).__name__}."
        return Finding(name, Status.FAULT, detail, "The server's log has the cause.")


def summary(found: list[Finding], bill: Bill) -> str:
    faults = sum(each.status is Status.FAULT for each in found)
    verdict = {0: "No faults", 1: "1 fault"}.get(faults, f"{faults} faults")
    return f"{verdict}. The checks took {bill}."
