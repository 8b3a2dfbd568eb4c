"""Enter a Landlock domain, give up all capabilities, and become a program.

    restrict.py RULES PROGRAM [ARGUMENT ...]

RULES is JSON: `network`, and the paths to `read`, to `write` and to use as `devices`.
"""

import ctypes
import json
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from landlockpy import AccessFS, AccessNet, Ruleset, Scope

CAPABILITY_VERSION_3 = 0x20080522
EVERYTHING = AccessFS(sum(AccessFS))
ON_FILES = AccessFS.EXECUTE | AccessFS.READ_FILE | AccessFS.WRITE_FILE | AccessFS.TRUNCATE
RIGHTS = {
    "read": AccessFS.EXECUTE | AccessFS.READ_FILE | AccessFS.READ_DIR,
    "write": EVERYTHING & ~(AccessFS.MAKE_CHAR | AccessFS.MAKE_BLOCK | AccessFS.IOCTL_DEV),
    "devices": AccessFS.READ_FILE | AccessFS.WRITE_FILE,
}


def main(rules: dict[str, Any], argv: list[str]) -> None:
    restrict(rules)
    drop_capabilities()
    # Python ignores these two, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvp(argv[0], argv)
    except OSError as error:
        print(f"{argv[0]}: {error.strerror}", file=sys.stderr)
        sys.exit(127)


def restrict(rules: dict[str, Any]) -> None:
    """Deny all that this kernel can deny, except what `rules` allows."""
    denied = AccessNet.NONE if rules["network"] else AccessNet(sum(AccessNet))
    with Ruleset(handled_fs=EVERYTHING, handled_net=denied, scoped=Scope(sum(Scope))) as ruleset:
        for kind, rights in RIGHTS.items():
            for path in map(Path, rules[kind]):
                # A path that can't be opened simply stays closed.
                with suppress(FileNotFoundError, PermissionError):
                    ruleset.allow_path(path, rights if path.is_dir() else rights & ON_FILES)
        ruleset.restrict(no_new_privs=True)


def drop_capabilities() -> None:
    """Empty every capability set. With no_new_privs, not even root gets them back on exec."""
    header = (ctypes.c_uint32 * 2)(CAPABILITY_VERSION_3, 0)
    empty_sets = (ctypes.c_uint32 * 6)()
    if ctypes.CDLL(None, use_errno=True).capset(header, empty_sets) != 0:
        raise OSError(ctypes.get_errno(), "capabilities could not be dropped")


if __name__ == "__main__":
    main(json.loads(sys.argv[1]), sys.argv[2:])
