"""Run a program within limits, and leave none of its processes behind.

    supervise.py MEMORY_BYTES FILE_BYTES RULESET PROGRAM [ARGUMENT ...]

RULESET is the descriptor of the Landlock rules that bind the program, or -1 for none.

Standard input is a lifeline. The server closes it to stop the program, and the kernel closes it
when the server dies, even of SIGKILL. The exit code is the program's, or 128 plus its signal.

Every command waits for this script to start, so it does without pathlib and typing.
"""

import ctypes
import os
import resource
import select
import signal
import sys
import warnings  # noqa: F401 (execvp imports it, when Landlock may have closed the library)
from contextlib import suppress

LIFELINE = 0
PR_SET_CHILD_SUBREAPER = 36
PR_SET_NO_NEW_PRIVS = 38
SYS_LANDLOCK_RESTRICT_SELF = 446
CAPABILITY_VERSION_3 = 0x20080522


def main(memory_bytes: int, file_bytes: int, ruleset: int, argv: list[str]) -> int:
    if sys.platform == "linux":
        # Orphans become our children, so that even those in a session of their own are found.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, *longs(1, 0, 0, 0))
    signals = watch_signals()
    child = os.fork()
    if child == 0:
        become(argv, memory_bytes, file_bytes, ruleset)
    code = wait(child, signals)
    with suppress(OSError):
        os.killpg(child, signal.SIGKILL)
    end_children()
    return code if code >= 0 else 128 - code


def watch_signals() -> int:
    """Return a descriptor that yields a byte for each SIGCHLD or SIGTERM."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    return reader


def become(argv: list[str], memory_bytes: int, file_bytes: int, ruleset: int) -> None:
    try:
        os.setsid()
        os.dup2(os.open(os.devnull, os.O_RDONLY), LIFELINE)
        if ruleset >= 0:
            restrict(ruleset)
        # Python ignores these two, and a program would inherit that.
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        lower(resource.RLIMIT_CORE, 0)
        lower(resource.RLIMIT_FSIZE, file_bytes)
        if sys.platform == "linux":
            # Not RLIMIT_AS: node, Go and the JVM reserve far more address space than they use.
            lower(resource.RLIMIT_DATA, memory_bytes)
        os.execvp(argv[0], argv)
    except OSError as error:
        print(f"{argv[0]}: {error.strerror}", file=sys.stderr, flush=True)
    finally:
        os._exit(127)


def restrict(ruleset: int) -> None:
    """Enforce the rules and drop all capabilities. With no_new_privs, exec gives none back."""
    libc = ctypes.CDLL(None, use_errno=True)
    header, empty_sets = (ctypes.c_uint32 * 2)(CAPABILITY_VERSION_3, 0), (ctypes.c_uint32 * 6)()
    if (
        libc.prctl(PR_SET_NO_NEW_PRIVS, *longs(1, 0, 0, 0))
        or libc.syscall(*longs(SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0))
        or libc.capset(header, empty_sets)
    ):
        raise OSError(code := ctypes.get_errno(), f"could not be confined: {os.strerror(code)}")
    os.close(ruleset)


def longs(*numbers: int) -> list[ctypes.c_ulong]:
    return [ctypes.c_ulong(number) for number in numbers]


def lower(kind: int, limit: int) -> None:
    _, hard = resource.getrlimit(kind)
    if hard != resource.RLIM_INFINITY:
        limit = min(limit, hard)
    resource.setrlimit(kind, (limit, limit))


def wait(child: int, signals: int) -> int:
    """Return the child's exit code, or that of a killed process if told to stop first."""
    while True:
        ready, _, _ = select.select([LIFELINE, signals], [], [])
        if LIFELINE in ready or signal.SIGTERM in os.read(signals, 4096):
            return -signal.SIGKILL
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == child:
                return os.waitstatus_to_exitcode(ended[1])


def end_children() -> None:
    """Kill our children, then theirs as they pass to us, until none is left."""
    while has_children() and (pids := children()):
        for pid in pids:
            with suppress(OSError):
                os.killpg(pid, signal.SIGKILL)
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        for pid in pids:
            os.waitpid(pid, 0)


def has_children() -> bool:
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return False
    return True


def children() -> list[int]:
    """List our children, dead or alive; none where there is no /proc."""
    pids = []
    names = os.listdir("/proc") if sys.platform == "linux" else []  # noqa: PTH208
    for name in filter(str.isdigit, names):
        with suppress(OSError), open(f"/proc/{name}/stat", "rb") as stat:  # noqa: PTH123
            _state, parent, *_ = stat.read().rpartition(b")")[2].split()
            if int(parent) == os.getpid():
                pids.append(int(name))
    return pids


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]), sys.argv[4:]))
