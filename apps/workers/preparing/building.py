"""Running one set-up in the sandbox, with its log shown as it comes."""

import asyncio
import logging
import os
from dataclasses import replace
from pathlib import Path
from uuid import UUID

from django.conf import settings

from apps.agent import lifecycle
from apps.agent.database import db
from apps.changes import baseline
from apps.contexts import copying, quota
from apps.errors import Refusal
from apps.installation import sandboxing
from apps.projects import services, set_ups
from apps.projects.models import SetUp
from apps.schedules.models import ScheduledRun
from apps.text import listing
from apps.text.redaction import Redactor
from apps.workspaces.environments import in_place, manifests, results
from apps.workspaces.network import Proxy
from apps.workspaces.sandbox import SHELL, Command, Sandbox, Transcript
from apps.workspaces.threads import to_the_end
from apps.workspaces.workspace import Workspace

logger = logging.getLogger(__name__)

LOG_CHARACTERS = 50_000
_REPORT_SECONDS = 0.5
_NO_NETWORK = "This server's sandbox can't limit a command to allowed hosts, so it offers none.\n"
_NO_SECRETS = "The set-up runs in the conversation's own workspace, so it is given no secrets.\n"


async def build(set_up_id: UUID) -> bool:
    """Run a set-up to its end. Return False if another worker has claimed it."""
    if not (set_up := await db(set_ups.claim, set_up_id)):
        return False
    job = _Build(set_up)
    problem = set_ups.CUT_OFF
    try:
        await job.run()
    except Refusal as refusal:
        problem = job.redactor.text(str(refusal))
    except OSError as error:
        problem = f"The set-up's files could not be handled: {error.strerror}."
    except Exception:
        logger.exception("set-up %s crashed", set_up_id)
        problem = f"agentchat hit a fault. The server's log has it, as set-up {set_up_id}."
    finally:
        # This changes nothing if the set-up has been published or cancelled.
        await db(set_ups.fail, SetUp.objects.filter(pk=set_up_id), problem, **job.output())
    return True


class _Build:
    def __init__(self, set_up: SetUp) -> None:
        self._set_up, self._project = set_up, set_up.project
        self._secrets = self._project.secrets()
        self.redactor = Redactor(*map(str.strip, self._secrets.values()), mark="[secret]")
        self._proxy = Proxy(services.policy(self._project))
        self._log = self._final = self._held = self._step = ""
        self._is_ending = False

    async def run(self) -> None:
        """Return when the set-up is published, or someone has cancelled it."""
        work = asyncio.create_task(self._work())
        try:
            while not (await asyncio.wait([work], timeout=_REPORT_SECONDS))[0]:
                if not await db(set_ups.report, self._set_up, self._log + self._step):
                    return
            work.result()
        finally:
            self._is_ending = True
            await lifecycle.cancel(work)

    def output(self) -> dict[str, object]:
        refused = self._proxy.refused.items()
        hosts = {host: private for host, private in refused if not self._reveals_a_secret(host)}
        return {"log": self._log, "refused_hosts": hosts}

    async def _work(self) -> None:
        if not (sandbox := await db(sandboxing.sandbox)):
            raise Refusal("The set-up can't run, because no sandbox works on this server.")
        # It runs the project as it is now, which may not be as it was when it was queued.
        unapproved = self._set_up.contexts.filter(
            scheduled_run__status__in=ScheduledRun.UNFINISHED,
            scheduled_run__schedule__project_changes__gt="",
        )
        if await db(unapproved.exists):
            raise Refusal("The project was changed after a schedule had asked for this set-up.")
        if self._set_up.in_place:
            await self._in_place(sandbox)
            await db(set_ups.publish, self._set_up, **self.output())
        else:
            result = await self._in_scratch(sandbox)
            await db(set_ups.publish, self._set_up, **self.output(), **result)

    async def _in_scratch(self, sandbox: Sandbox) -> dict[str, object]:
        """Work on a copy of the source itself, which no conversation has touched."""
        set_up, project, scratch = self._set_up, self._project, self._set_up.scratch
        if lost := [name for name, value in self._secrets.items() if not value]:
            raise Refusal(f"The secret {lost[0]} can no longer be decrypted. Enter it again.")
        fill = await db(copying.copier, set_up.started_by, project.source, project.branch)
        hidden = await db(set_ups.hidden_from, set_up.started_by, project)
        try:
            await to_the_end(fill, scratch, self._show_step)
            lock_files = await to_the_end(manifests.fingerprint, scratch, project.setup)
            await db(set_ups.note_inputs, set_up, hidden, lock_files)
            before = await to_the_end(results.paths_in, scratch)
            await self._run_command(sandbox, scratch, self._secrets)
            self._step = "\nStoring the result"
            await to_the_end(results.harvest, scratch, before, set_up.result)
        finally:
            await to_the_end(scratch.delete)
        left_out = await to_the_end(results.remove_secrets, set_up.result, self.redactor)
        return {
            "left_out": self.redactor.text(listing(left_out)),
            "disk_bytes": await to_the_end(quota.size, set_up.result),
        }

    async def _in_place(self, sandbox: Sandbox) -> None:
        if not (context := await db(self._set_up.contexts.first)):
            raise Refusal("The set-up's conversation has been deleted.")
        workspace = context.workspace
        with in_place.claimed(workspace) as is_ours:
            if not (is_ours and await db(set_ups.report, self._set_up, "")):
                raise Refusal("Another set-up was still ending in this workspace. Run it again.")
            self._add(_NO_SECRETS if self._secrets else "")
            try:
                await to_the_end(in_place.begin, workspace, await db(baseline.tree_of, context))
                await self._run_command(sandbox, workspace, {})
            finally:
                await to_the_end(in_place.finish, workspace)

    async def _run_command(
        self, sandbox: Sandbox, workspace: Workspace, secrets: dict[str, str]
    ) -> None:
        seconds, self._step = settings.AGENTCHAT_SETUP_SECONDS, ""
        self._add(_NO_NETWORK if sandbox.confined and not sandbox.forces_proxy else "")
        command = Command(
            [SHELL, "-e", "-o", "pipefail", "-c", self._project.setup],
            workspace,
            replace(sandboxing.limits(), seconds=seconds),
            proxy=self._proxy if sandbox.forces_proxy else None,
            exports=self._project.variables,
            secrets=secrets,
        )
        # The transcript's own log would hold the secrets, so it is written nowhere.
        transcript = Transcript(LOG_CHARACTERS, Path(os.devnull), 0, self._add)
        code = await sandbox.run(command, transcript.feed)
        transcript.finish()
        self._final, self._held = self._final + self._held, ""
        self._add("")
        if code is None:
            raise Refusal(f"The set-up reached its time limit of {seconds:,} s.")
        if code:
            raise Refusal(f"The set-up command ended with exit code {code}.")

    def _add(self, final: str, redrawable: str = "") -> None:
        shown, self._held = self.redactor.split(self._held + final)
        self._final = (self._final + shown)[-LOG_CHARACTERS:]
        rest, _ = self.redactor.split(self._held + redrawable)
        self._log = (self._final + rest)[-LOG_CHARACTERS:]

    def _show_step(self, text: str) -> None:
        if self._is_ending:
            raise copying.Cancelled
        self._step = text

    def _reveals_a_secret(self, host: str) -> bool:
        return any(spelling.lower() in host for spelling in self.redactor.spellings)
