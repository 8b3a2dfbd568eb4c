"""Settings that act outside Django: in containers, in other programs, and at a pooler."""

import os
import socket
import struct
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import yaml
from django.core.exceptions import ImproperlyConfigured

from agentchat.environment import Environment
from apps.workspaces.sources.remote import clone
from apps.workspaces.workspace import Workspace
from tests.llm.talk import with_client
from tests.support.gitserver import GitServer, put
from tests.support.radicaleserver import Site

PROJECT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((PROJECT / "compose.yaml").read_text())["services"]


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Read these `.env` files in turn, and return what the process's environment then holds."""

    def run(*files, **variables):
        with monkeypatch.context() as patch:
            patch.setattr(os, "environ", variables)
            environment = Environment()
            for text in files:
                environment.add_file(put(tmp_path, {".env": text}) / ".env")
        return variables

    return run


def python(script, variables):
    command = [sys.executable, "-c", script]
    variables = {"PATH": os.environ["PATH"], **variables}
    return subprocess.run(command, env=variables, cwd=PROJECT, capture_output=True, text=True)


@pytest.mark.parametrize("name", ["web", "worker"])
def test_containers_get_every_setting_and_the_key_with_its_address(name):
    given = SERVICES[name]["environment"]

    assert SERVICES[name]["env_file"] == ".env"
    assert given["AGENTCHAT_DATA_DIR"] == "/data"
    assert (given["ANTHROPIC_API_KEY"], given["ANTHROPIC_BASE_URL"]) == (None, None)


def test_containers_probe_goes_past_a_proxy():
    def answer(_, start_response):
        start_response("200 OK", [])
        return []

    with Site(answer) as web, Site(answer) as proxy:
        probe = SERVICES["web"]["healthcheck"]["test"][-1]
        python(probe.replace("http://127.0.0.1:8000", web.url), {"http_proxy": proxy.url})

    assert (web.requests, proxy.requests) == (["GET"], [])


def test_only_proxies_and_certificates_leave_a_file(read, tmp_path):
    put(tmp_path, {"ca.pem": ""})

    found = read("ANTHROPIC_API_KEY=k\nPATH=/x\nno_proxy=a\nSSL_CERT_FILE=ca.pem\nSSL_CERT_DIR=")

    assert found == {"no_proxy": "a", "SSL_CERT_FILE": str(tmp_path / "ca.pem")}


def test_first_source_of_a_proxy_wins_in_either_case(read):
    files = "https_proxy=b\nNO_PROXY=b\nALL_PROXY=", "no_proxy=c\nall_proxy=c\nHTTP_PROXY=c"

    assert read(*files, HTTPS_PROXY="a") == {"HTTPS_PROXY": "a", "NO_PROXY": "b", "HTTP_PROXY": "c"}


@pytest.mark.parametrize(
    "line", ["GIT_SSL_CAINFO=gone.pem", "PIP_CERT=~nobody-here", "NO_PROXY=\0"]
)
def test_unusable_value_is_named(read, line):
    with pytest.raises(ImproperlyConfigured, match=line.partition("=")[0]):
        read(line)


def test_git_trusts_the_certificate_that_a_file_names(read, tmp_path, monkeypatch):
    with GitServer(tmp_path / "forge") as server:
        url = server.publish("shop", {"a": "a"})
        for name, value in read("GIT_SSL_CAINFO=forge/certificate.pem\nno_proxy=127.0.0.1").items():
            monkeypatch.setenv(name, value)

        workspace = Workspace(tmp_path / "workspace")
        assert clone(workspace, url, None, hosts=[server.host], max_bytes=2**20, seconds=20).commit


def test_model_s_client_takes_the_certificate_and_proxy_that_a_file_names(
    read, tmp_path, monkeypatch
):
    def answer(_, start_response):
        start_response("404 Not Found", [])
        return []

    with GitServer(tmp_path / "tls") as secure, Site(answer) as plain, Site(answer) as proxy:
        text = f"SSL_CERT_FILE=tls/certificate.pem\nHTTP_PROXY={proxy.url}"
        monkeypatch.setattr(os, "environ", {"PATH": os.environ["PATH"], **read(text)})
        for url in (secure.url("gateway"), plain.url):
            assert with_client(url, lambda client: client.window("model")) is None

    assert (len(secure.requests), proxy.requests, plain.requests) == (1, ["GET"], [])


def test_pooler_that_refuses_the_session_settings_is_named(tmp_path):
    def refuse():
        peer, _ = pooler.accept()
        with peer:
            peer.recv(4096)
            said = b"unsupported startup parameter in options: idle_in_transaction_session_timeout"
            body = b"SFATAL\0C08P01\0M" + said + b"\0\0"
            peer.sendall(b"E" + struct.pack("!I", len(body) + 4) + body)

    with socket.create_server(("127.0.0.1", 0)) as pooler:
        threading.Thread(target=refuse, daemon=True).start()
        host = f"127.0.0.1:{pooler.getsockname()[1]}"
        done = python(
            "from apps.workers.scaled import services; print(services.database_problem())",
            {
                "DJANGO_SETTINGS_MODULE": "agentchat.settings",
                "AGENTCHAT_DATA_DIR": str(tmp_path),
                "DATABASE_URL": f"postgres://a:hunter2@{host}/a?sslmode=disable&gssencmode=disable",
                "REDIS_URL": f"redis://{host}",
            },
        )

    assert "leads to a connection pooler" in done.stdout, done.stderr
    assert "hunter2" not in done.stdout
