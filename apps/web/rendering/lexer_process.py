"""Pygments, in child processes that run this file.

On some input, one match of a lexer takes minutes. In the server that would halt every thread, and
only a signal can interrupt it, which only a process's main thread receives.
"""

import json
import logging
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import lru_cache
from itertools import groupby
from queue import LifoQueue
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pygments.lexer import Lexer

MAX_PROCESSES = 3
_CLASSES = {
    ("Keyword",): "keyword",
    ("Name", "Tag"): "keyword",
    ("Name", "Function"): "function",
    ("Name", "Class"): "function",
    ("Name", "Decorator"): "function",
    ("Name", "Builtin"): "function",
    ("Comment",): "comment",
    ("Literal", "String"): "string",
    ("Literal", "Number"): "number",
    ("Generic", "Inserted"): "added",
    ("Generic", "Deleted"): "removed",
    ("Generic", "Subheading"): "comment",
}

logger = logging.getLogger(__name__)
# None stands for a process that has not been needed yet. Each ends when the server does.
_idle: LifoQueue[subprocess.Popen[str] | None] = LifoQueue()
for _ in range(MAX_PROCESSES):
    _idle.put(None)


def lex(code: str, name: str, seconds: float) -> tuple[list[tuple[str, str]], float]:
    """Return pieces of code with their CSS classes, or none, and the processor time it took."""
    child = _idle.get()
    try:
        if not child or child.poll() is not None:
            child = _start()
        assert child.stdin and child.stdout
        print(json.dumps([code, name, seconds]), file=child.stdin, flush=True)
        runs, spent = json.loads(child.stdout.readline())
    except (OSError, ValueError) as error:
        logger.warning("Code is shown without colours, as the lexer's process failed: %s", error)
        if child:
            child.kill()
            child.wait()
        return [], seconds
    finally:
        _idle.put(child)
    return runs, spent


def _start() -> subprocess.Popen[str]:
    return subprocess.Popen(
        [sys.executable, "-P", __file__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        env={n: v for n, v in os.environ.items() if n in ("HOME", "PYTHONPATH", "LD_LIBRARY_PATH")},
        start_new_session=True,
    )


def _serve() -> None:
    signal.signal(signal.SIGPROF, signal.default_int_handler)
    for request in sys.stdin:
        code, name, seconds = json.loads(request)
        started, runs = time.process_time(), []
        lexer = _lexer(name)
        with suppress(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_PROF, seconds)
            runs = _runs(lexer, code) if lexer else []
            signal.setitimer(signal.ITIMER_PROF, 0)
        print(json.dumps([runs, time.process_time() - started]), flush=True)


def _runs(lexer: "Lexer", code: str) -> list[tuple[str, str]]:
    # `get_tokens` would rewrite line ends.
    runs = groupby(lexer.get_tokens_unprocessed(code), key=lambda token: _css_class(token[1]))
    return [(css, "".join(token[2] for token in run)) for css, run in runs]


def _css_class(kind: tuple[str, ...]) -> str:
    return _CLASSES.get(kind[:2]) or _CLASSES.get(kind[:1], "")


@lru_cache(maxsize=128)
def _lexer(name: str) -> "Lexer | None":
    from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
    from pygments.util import ClassNotFound

    for find in (get_lexer_by_name, get_lexer_for_filename):
        with suppress(ClassNotFound):
            return find(name, stripnl=False, ensurenl=False)
    return None


if __name__ == "__main__":
    _serve()
