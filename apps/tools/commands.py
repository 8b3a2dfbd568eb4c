"""The tool that runs shell commands."""

import signal
from dataclasses import replace
from pathlib import Path

from pydantic import Field

from apps.text import clean
from apps.tools.base import Arguments, Environment, Permission, Result, Tool, ToolError
from apps.workspaces.sandbox import Command, Sandbox, Transcript

_SHELL = "/bin/bash" if Path("/bin/bash").exists() else "/bin/sh"
# Linux takes at most 128 KiB in one argument.
_LONGEST_COMMAND_BYTES = 120_000


class ExecuteCommand(Arguments):
    """Run a shell command in the workspace root and get its output. Each call is a new shell with
    no stdin; only files in the workspace and HOME last, and background processes end with it."""

    command: str = Field(min_length=1)
    timeout_seconds: int | None = Field(
        None, ge=1, description="Raise it for slow builds or tests."
    )
    network: bool = Field(
        False, description="Allow network access, e.g. to install packages. May need approval."
    )


async def execute_command(arguments: ExecuteCommand, environment: Environment) -> Result:
    script = clean(arguments.command)
    if len(script.encode()) > _LONGEST_COMMAND_BYTES:
        raise ToolError("The command is too long. Write it to a file, and run that.")
    limits = environment.limits
    seconds = min(arguments.timeout_seconds or limits.seconds, limits.max_seconds)
    command = Command(
        [_SHELL, "-c", script],
        environment.workspace,
        replace(limits, seconds=seconds),
        network=arguments.network,
    )
    return await run_command(command, environment)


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
    if code == 0:
        return Result(transcript.finish() or "[No output]", exit_code=0)
    return Result(transcript.finish(_failure(code, command)), is_error=True, exit_code=code)


def _failure(code: int | None, command: Command) -> str:
    limits = command.limits
    if code is None:
        return f"[Timed out after {limits.seconds} s and was killed]"
    if code == 128 + signal.SIGXFSZ:
        return f"[Exit code {code}: a file reached the limit of {limits.file_bytes:,} bytes]"
    return f"[Exit code {code}]"


EXECUTE_COMMAND = Tool(
    "execute_command", ExecuteCommand, frozenset({Permission.EXECUTE_COMMANDS}), execute_command
)
