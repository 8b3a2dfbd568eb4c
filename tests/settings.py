"""The real settings, in a throw-away data folder and deaf to the developer's own `.env`."""

import atexit
import os
import re
import shutil
import tempfile
from pathlib import Path

from agentchat import scaled

_source = (Path(__file__).parents[1] / "agentchat" / "settings.py").read_text()
NAMES = re.findall(r'_env\.(?!unused)\w+\(\s*"([A-Z_]+)"', _source)
os.environ.update(dict.fromkeys(NAMES, ""))
# Not under /tmp, where a sandbox's private /tmp would hide it by accident.
os.environ["AGENTCHAT_DATA_DIR"] = tempfile.mkdtemp(prefix="agentchat-", dir="/var/tmp")
atexit.register(shutil.rmtree, os.environ["AGENTCHAT_DATA_DIR"], ignore_errors=True)

_before = set(os.environ)
from agentchat.settings import *  # noqa: E402, F403
from agentchat.settings import AGENTCHAT_DATA_DIR, DATABASES  # noqa: E402

# The proxy and certificate variables that a `.env` has added.
for _name in set(os.environ) - _before:
    del os.environ[_name]

# Set by tests.support.services. Runs stay in the test's own process, as the Runner.
if _url := os.environ.get("TEST_DATABASE_URL"):
    DATABASES["default"] = scaled.database(_url, connections=40, lease_seconds=300, name="tests")
else:
    # A file, since the loop reaches the database from a thread of its own.
    DATABASES["default"]["TEST"] = {"NAME": AGENTCHAT_DATA_DIR / "test.sqlite3"}
    _quick = "PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF"
    DATABASES["default"]["OPTIONS"]["init_command"] = _quick
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# Else each test client would list all static files before its first request.
WHITENOISE_AUTOREFRESH = True
AGENTCHAT_RETRY_MS = 10
