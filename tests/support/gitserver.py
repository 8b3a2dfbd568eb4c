"""A real git host over https on loopback, and a way to make repositories for it.

with GitServer(tmp_path) as server:
    url = server.publish("shop", {"cart.py": "..."})
    ...  # trust server.certificate, as GIT_SSL_CAINFO, and allow server.host
"""

import datetime
import ipaddress
import os
import ssl
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

_GIT_ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
}


def git(folder: Path, *arguments: str | Path) -> str:
    """Run git in `folder`, untouched by the developer's own configuration."""
    identity = ["-c", "user.name=Ada", "-c", "user.email=ada@example.com"]
    command = ["git", *identity, "-c", "protocol.file.allow=always", *arguments]
    done = subprocess.run(command, cwd=folder, env=_GIT_ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def put(folder: Path, files: dict[str, str | bytes]) -> Path:
    """Write files, with their folders."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def commit(folder: Path, files: dict[str, str | bytes], message: str = "Add files") -> Path:
    """Write and commit files, in a new repository on branch main if there is none."""
    if not (put(folder, files) / ".git").exists():
        git(folder, "init", "--initial-branch=main", "--template=")
    git(folder, "add", "--force", *files)
    git(folder, "commit", "--message", message)
    return folder


class GitServer(ThreadingHTTPServer):
    """Serves the repositories under `folder`. The keys of its settings are repository names."""

    def __init__(self, folder: Path) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.repositories = folder / "repositories"
        self.repositories.mkdir(parents=True)
        self.certificate = folder / "certificate.pem"
        self.host = f"127.0.0.1:{self.server_port}"
        self.redirects: dict[str, str] = {}
        """Where a repository has moved to, as a URL."""
        self.authorizations: dict[str, str] = {}
        """The Authorization header that a private repository asks for."""
        self.stalled: set[str] = set()
        self.requests: list[tuple[str, str | None]] = []
        """Each request's path and Authorization header."""
        self.closing = threading.Event()
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate, _issue(self.certificate))
        self.socket = context.wrap_socket(self.socket, server_side=True)

    def __enter__(self) -> "GitServer":
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.closing.set()
        self.shutdown()
        self.server_close()

    def url(self, name: str) -> str:
        return f"https://{self.host}/{name}"

    def publish(self, name: str, files: dict[str, str | bytes]) -> str:
        """Commit files to the repository `name`, making it if need be, and return its URL."""
        commit(self.repositories / name, files)
        return self.url(name)


class _Handler(BaseHTTPRequestHandler):
    server: GitServer

    def do_GET(self) -> None:
        name, _, rest = self.path.lstrip("/").partition("/")
        authorization = self.headers["Authorization"]
        self.server.requests.append((self.path, authorization))
        if name in self.server.stalled:
            self.server.closing.wait()
        elif name in self.server.redirects:
            self._answer(301, {"Location": f"{self.server.redirects[name]}/{rest}"})
        elif self.server.authorizations.get(name, authorization) != authorization:
            self._answer(401, {"WWW-Authenticate": 'Basic realm="git"'})
        else:
            self._run_backend()

    do_POST = do_GET

    def log_message(self, *_: object) -> None:
        """Keep the test output quiet."""

    def _run_backend(self) -> None:
        path, _, query = self.path.partition("?")
        variables = {
            "GIT_PROJECT_ROOT": str(self.server.repositories),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        output = subprocess.run(
            ["git", "http-backend"],
            input=self.rfile.read(int(self.headers.get("Content-Length", 0))),
            env=_GIT_ENVIRONMENT | variables,
            capture_output=True,
        ).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self._answer(int(headers.pop("Status", "200")[:3]), headers, body)

    def _answer(self, status: int, headers: dict[str, str], body: bytes = b"") -> None:
        # A client that has reached its limit hangs up in mid-answer.
        with suppress(OSError):
            self.send_response(status)
            for name, value in (headers | {"Content-Length": str(len(body))}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)


def _issue(certificate: Path) -> Path:
    """Write a self-signed certificate for 127.0.0.1, and return the path of its key."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "127.0.0.1")])
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    signed = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(address, critical=False)
        .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
        .sign(key, hashes.SHA256())
    )
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    certificate.write_bytes(signed.public_bytes(pem))
    key_file = certificate.with_name("key.pem")
    key_file.write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain))
    return key_file
