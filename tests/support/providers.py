"""Providers that lead to the MCP server in mcp_server.py."""

import shlex
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from apps.connectors.models import Provider

# -P keeps the modules beside the script from hiding the standard library's.
COMMAND = [sys.executable, "-P", str(Path(__file__).with_name("mcp_server.py"))]


@contextmanager
def http_server(*options):
    """Yield the server's origin. Requests wait in the socket's queue until it has started."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        descriptor, port = listener.fileno(), listener.getsockname()[1]
        process = subprocess.Popen([*COMMAND, str(descriptor), *options], pass_fds=[descriptor])
    try:
        yield f"http://127.0.0.1:{port}"
    finally:
        process.kill()
        process.wait()


def over_http(url, name="notes", **fields):
    login = {"credential_name": "X-Token", "credential_scheme": "Bearer"}
    return _define(name=name, url=url, **login | fields)


def with_oauth(origin, name="notes", **fields):
    """`origin` is that of `http_server("oauth")`."""
    return _define(name=name, url=f"{origin}/mcp", oauth=True, credential_label="", **fields)


def over_stdio(name="notes", **fields):
    return _define(
        name=name, **{"command": shlex.join(COMMAND), "credential_name": "TOKEN"} | fields
    )


def _define(**fields):
    return Provider.objects.create(**{"everyone": True, "credential_label": "Token"} | fields)
