"""Keeping a demo away from the real installation. This runs before the settings are loaded."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

_SETTINGS = (
    "AGENTCHAT_",
    "AGENTIC_CHAT_",
    "ANTHROPIC_",
    "DATABASE_URL",
    "EMAIL_",
    "DEFAULT_FROM_EMAIL",
    "REDIS_URL",
)
_KEPT = ("AGENTCHAT_LOG", "AGENTCHAT_SANDBOX")
_MODELS = ("AGENTCHAT_MODEL", "AGENTCHAT_FAST_MODEL", "AGENTCHAT_STRONG_MODEL")

# Not an environment variable, which could be left set and turn a real server into a demo.
active = False


@contextmanager
def isolated() -> Iterator[None]:
    """Point the environment at a new folder, which is removed on the way out."""
    global active
    _unwind_on_signals()
    with TemporaryDirectory(prefix="agentchat-demo-") as folder:
        _replace_settings(Path(folder))
        active = True
        yield


def _replace_settings(folder: Path) -> None:
    for name in [name for name in os.environ if name.startswith(_SETTINGS) and name not in _KEPT]:
        del os.environ[name]
    os.environ["AGENTCHAT_DATA_DIR"] = str(folder / "data")
    os.environ["AGENTCHAT_SOURCE_ROOTS"] = str(folder / "tabsplit")
    # This name has no price, so nothing is reported as spent.
    os.environ.update(dict.fromkeys(_MODELS, "scripted"))
    # The SDK would send even loopback requests to a proxy.
    os.environ["no_proxy"] = "127.0.0.1"


def _unwind_on_signals() -> None:
    """The server takes SIGTERM over once it runs. SIGHUP is a terminal being closed."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
