"""The tools that run shell commands."""

import signal
from dataclasses import replace

from pydantic import Field

from apps.text import clean
from apps.tools.base import Arguments, Environment, Permission, Result, Tool, ToolError
from apps.workspaces import layers
from apps.workspaces.layers import Layer, renaming
from apps.workspaces.network import Proxy
from apps.workspaces.sandbox import SHELL, Command, Sandbox, Transcript

# Linux takes at most 128 KiB in one argument.
_LONGEST_COMMAND_BYTES = 120_000
_REFUSED = "[Refused, as not allowed: {}. The user has been shown this. Try no other way round.]"


class ExecuteCommand(Arguments):
    """Run a shell command in the workspace root. Each call is a new shell with no stdin; only
    files in the workspace and HOME last, and background jobs end with it."""

    command: str = Field(min_length=1)
    timeout_seconds: int | None = Field(
        None, ge=1, description="Raise it for slow builds or tests."
    )
    network: bool = Field(
        False, description="Reach the allowed hosts, e.g. to install packages. May need approval."
    )


class TryCommand(Arguments):
    """Run a shell command on a throw-away copy of the workspace, with no network: tests, or a
    plan's checks."""

    command: str = Field(min_length=1)
    timeout_seconds: int | None = Field(None, ge=1)


async def try_command(arguments: TryCommand, environment: Environment) -> Result:
    assert environment.layer, "only a layer can be thrown away"
    return await execute_command(ExecuteCommand(**arguments.model_dump()), environment)


async def execute_command(arguments: ExecuteCommand, environment: Environment) -> Result:
    script = clean(arguments.command)
    if len(script.encode()) > _LONGEST_COMMAND_BYTES:
        raise ToolError("The command is too long. Write it to a file, and run that.")
    limits = environment.limits
    seconds = min(arguments.timeout_seconds or limits.seconds, limits.max_seconds)
    whole_network = arguments.network and environment.whole_network
    has_proxy = (
        arguments.network and not whole_network and require_sandbox(environment).forces_proxy
    )
    command = Command(
        [SHELL, "-c", script],
        environment.workspace,
        replace(limits, seconds=seconds),
        whole_network=whole_network,
        proxy=Proxy(environment.hosts) if has_proxy else None,
        exports=environment.variables,
    )
    if environment.layer:
        return await _run_in_layer(command, environment.layer, environment)
    return await run_command(command, environment)


async def _run_in_layer(command: Command, layer: Layer, environment: Environment) -> Result:
    """An overlay can't rename a folder, so a command that asks for a rename runs in a copy.

    One whose output shows that a rename failed is run again in a copy, unless it had the network
    and so may have had an effect elsewhere.
    """
    sandbox, tail, met_overlay = require_sandbox(environment), "", False

    def watch(final: str, redrawable: str) -> None:
        nonlocal tail, met_overlay
        met_overlay |= renaming.has_failed(tail := tail[-20:] + final)
        environment.on_output(final, redrawable)

    needs_copy = renaming.is_asked_for(command.argv[-1], command.workspace.root)
    if not needs_copy and await layers.can_overlay(sandbox, command.workspace):
        overlaid = await layer.overlaid(command)
        result = await run_command(overlaid, replace(environment, on_output=watch))
        if not met_overlay:
            return result
        if command.proxy or command.whole_network:
            return replace(result, text=f"{result.text.rstrip()}\n{renaming.NOT_RETRIED}")
    async with layer.copied(command, sandbox) as copied:
        return await run_command(copied, environment)


def require_sandbox(environment: Environment) -> Sandbox:
    if environment.sandbox is None:
        raise ToolError(
            "Commands are off, because this server has no working sandbox. Use the file tools, "
            "and tell the user that an administrator can see why on the set-up page."
        )
    return environment.sandbox


async def run_command(command: Command, environment: Environment) -> Result:
    """Run `command` with live output. The result fits the limit; a failure says how it ended."""
    transcript = Transcript(
        environment.result_limit, environment.log, command.limits.log_bytes, environment.on_output
    )
    code = await require_sandbox(environment).run(command, transcript.feed)
    refused = command.proxy.refused if command.proxy else {}
    notes = [_REFUSED.format(", ".join(refused))] if refused else []
    if code != 0:
        notes.append(_failure(code, command))
    text = transcript.finish("\n".join(notes)) or "[No output]"
    return Result(text, is_error=code != 0, exit_code=code, refused_hosts=refused)


def _failure(code: int | None, command: Command) -> str:
    limits = command.limits
    if code is None:
        return f"[Timed out after {limits.seconds} s and was killed]"
    if code == 128 + signal.SIGXFSZ:
        why = ", as the server's disk is nearly full" if limits.is_disk_short else ""
        return f"[Exit code {code}: a file reached the limit of {limits.file_bytes:,} bytes{why}]"
    return f"[Exit code {code}]"


EXECUTE_COMMAND = Tool(
    "execute_command", ExecuteCommand, frozenset({Permission.EXECUTE_COMMANDS}), execute_command
)
TRY_COMMAND = Tool("try_command", TryCommand, frozenset({Permission.READ_FILES}), try_command)
