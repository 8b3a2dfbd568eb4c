"""macOS's sandbox, through sandbox-exec. It has never been run on a Mac."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from apps.workspaces.sandbox.base import Sandbox, Unavailable
from apps.workspaces.sandbox.command import Command
from apps.workspaces.sandbox.paths import real
from apps.workspaces.sandbox.view import survey

_PROGRAM = Path("/usr/bin/sandbox-exec")
# Not /System as a whole: /System/Volumes/Data is every user's files under another name.
_SYSTEM = (
    *("/System/Library", "/System/Volumes/Preboot/Cryptexes", "/Applications/Xcode.app"),
    *("/Library/Apple", "/Library/Developer", "/Library/Frameworks", "/Library/Java"),
    *("/private/var/db/dyld", "/private/var/db/timezone", "/private/var/select"),
)
_BASE = """\
(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read-metadata ipc-posix-sem)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read* (literal "/" "/dev/random" "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null" "/dev/zero") (subpath "/dev/fd"))"""
_NETWORK = """\
(allow system-socket)
(allow network-bind network-inbound (local ip))
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.trustd.agent"))"""


class Seatbelt(Sandbox):
    name = "sandbox-exec"
    label = "sandbox-exec (untested)"
    description = (
        "Commands should read only system folders, toolchains and the workspace, write only the "
        "workspace, HOME and $TMPDIR (not /tmp), and have no network unless it is granted. "
        "This is untested, memory is not limited, and a daemon can outlive its command."
    )

    def __init__(self, private: Sequence[Path] = ()) -> None:
        super().__init__(private)
        if not _PROGRAM.exists():
            raise Unavailable("it is part of macOS only.")

    def wrap(self, command: Command, temp: Path) -> list[str]:
        return [str(_PROGRAM), "-p", profile(command, temp, self.private), *command.argv]


def profile(command: Command, temp: Path, private: Sequence[Path]) -> str:
    """Write the command's rules. Where two rules match, the later one wins."""
    view = survey(private)
    own = [real(folder) for folder in command.workspace.command_folders]
    rules = [
        _BASE,
        _rule("allow file-read*", [*map(Path, _SYSTEM), *view.readable]),
        _rule("deny file-read-data", [*private, *view.hidden]),
        _rule("allow file-read* file-read-data", [temp, *own]),
        _rule("allow file-write*", [temp, *([] if command.read_only else own)]),
        _NETWORK if command.whole_network else "",
    ]
    return "\n".join(filter(None, rules))


def _rule(action: str, paths: Iterable[Path]) -> str:
    filters = " ".join(f"(subpath {json.dumps(str(path), ensure_ascii=False)})" for path in paths)
    # A rule without a filter would match every path.
    return f"({action} {filters})" if filters else ""
