"""A first start, with no key and no user. The tests share one server."""

import http.client
import json
import socket
import stat
from contextlib import closing
from urllib.parse import urlsplit

import pytest
from django.core.management import CommandError, call_command

from tests.support.product import EMBEDDED, Product
from tests.workers.visitor import Visitor

pytestmark = pytest.mark.slow

SETTINGS = {
    **EMBEDDED,
    "ANTHROPIC_API_KEY": "",
    "AGENTCHAT_UPLOAD_MB": "1",
    "AGENTCHAT_UPLOAD_FILES": "1",
    "AGENTCHAT_MESSAGE_CHARACTERS": "100",
    "AGENTCHAT_SOURCE_ROOTS": "mistyped",
    "AGENTCHAT_PASSWORD": "hunter2",
}


@pytest.fixture(scope="module")
def product(tmp_path_factory, standin):
    product = Product(tmp_path_factory.mktemp("serve"), standin.url, **SETTINGS)
    product.data.mkdir(mode=0o755)
    product.start(str(product.sources))
    yield product
    product.kill()


@pytest.fixture(scope="module")
def administrator(product):
    visitor = Visitor(product)
    visitor.become_administrator()
    return visitor


@pytest.fixture
def connection(product):
    with closing(http.client.HTTPConnection("127.0.0.1", product.port, timeout=20)) as opened:
        yield opened


def test_start_says_where_it_is_and_what_is_amiss(product):
    said = product.log.read_text()

    assert f"agentchat is at {product.url}/\n" in said
    assert f"There is no API key yet. Add one at {product.url}/setup/" in said
    assert "this release has no such setting: AGENTCHAT_PASSWORD\n" in said
    assert "mistyped does not exist" in said
    assert "hunter2" not in said


def test_printed_link_makes_one_administrator(product, administrator):
    again = Visitor(product).request("GET", urlsplit(product.first_link()).path)

    assert administrator.request("GET", "/setup/").status == 200
    assert again.status == 404
    assert "has been used" in again.text


def test_folder_argument_joins_the_source_roots(product, administrator):
    made = administrator.api("POST", "/v1/contexts", {"source": str(product.sources)})

    assert made["source"] == str(product.sources)


def test_message_without_a_key_fails_and_says_why(administrator):
    chat = administrator.ask("Hello")

    assert administrator.answers(chat) == []
    assert "API key" in administrator.api("GET", f"{chat}/messages")["items"][-1]["text"]


def test_it_listens_on_one_loopback_address_only(product):
    with pytest.raises(OSError):
        socket.create_connection(("127.0.0.2", product.port), timeout=1)


def test_unknown_host_name_is_refused(product):
    answer = Visitor(product).request("GET", "/accounts/login/", headers={"Host": "other.example"})

    assert answer.status == 400
    assert "AGENTCHAT_URL" in answer.text


def test_data_is_closed_to_other_users_even_in_an_open_folder(product):
    assert {stat.S_IMODE(path.stat().st_mode) for path in product.data.iterdir()} == {0o600, 0o700}


def test_create_token_prints_the_token_alone(product, administrator):
    done = product.command("create_token", "ada")
    (token,) = done.stdout.splitlines()
    header = {"Authorization": f"Bearer {token}"}

    assert (done.returncode, done.stderr) == (0, "")
    assert Visitor(product).request("GET", "/v1/contexts", headers=header).status == 200


def test_static_files_are_served_whole_in_part_and_from_the_cache(product, connection):
    def get(**headers):
        connection.request("GET", "/static/js/connection.js", headers=headers)
        with connection.getresponse() as response:
            return response.status, response.read(), response.headers

    status, whole, headers = get()

    assert (status, headers.get_content_type()) == (200, "text/javascript")
    assert get(Range="bytes=2-9")[:2] == (206, whole[2:10])
    assert get(**{"If-None-Match": headers["ETag"]})[:2] == (304, b"")
    assert "Warning" not in product.log.read_text()


def test_huge_body_is_refused_before_it_is_sent(connection):
    connection.request("POST", "/v1/contexts", headers={"Content-Length": str(5 * 2**30)})
    response = connection.getresponse()

    assert response.status == 413
    assert "too large" in json.load(response)["error"]


def test_body_of_undeclared_length_is_cut_off(connection):
    with pytest.raises(ConnectionError):
        connection.request("POST", "/v1/contexts", (bytes(2**20) for _ in range(200)))


def test_ceiling_counts_each_request_of_a_connection_apart(connection):
    for _ in range(4):
        connection.request("POST", "/v1/contexts", bytes(2**20))
        with connection.getresponse() as response:
            assert response.status == 401
            response.read()


def test_bad_setting_ends_the_program_with_one_line(tmp_path, standin):
    done = Product(tmp_path, standin.url, AGENTCHAT_UPLOAD_MB="lots").command("serve")

    assert done.returncode == 1
    assert done.stderr.startswith("agentchat: AGENTCHAT_UPLOAD_MB must be")
    assert done.stderr.count("\n") == 1


def test_embedded_mode_loads_nothing_of_scaled_mode(tmp_path, standin):
    listing = Product(tmp_path, standin.url, **EMBEDDED, PYTHONPROFILEIMPORTTIME="1")
    with listing as product:
        assert Visitor(product).request("GET", "/readyz").text == "ok\n"

    loaded = {line.rpartition("|")[2].strip() for line in product.log.read_text().splitlines()}
    assert loaded & {"celery", "redis", "psycopg", "daphne"} == {"daphne"}


def test_worker_needs_the_services():
    with pytest.raises(CommandError, match="needs DATABASE_URL and REDIS_URL"):
        call_command("worker")


def test_folder_is_refused_where_workers_could_not_hide_it(settings, tmp_path):
    settings.SCALED = True

    with pytest.raises(CommandError, match="AGENTCHAT_SOURCE_ROOTS"):
        call_command("serve", str(tmp_path))


def test_busy_port_is_refused(product):
    with pytest.raises(CommandError, match="Try another --port"):
        call_command("serve", port=product.port)


@pytest.mark.parametrize(("folder", "cause"), [("/no/such", "no folder"), (__file__, "is a file")])
def test_bad_folder_is_refused(folder, cause):
    with pytest.raises(CommandError, match=cause):
        call_command("serve", folder)


START_A_CHILD_ON_THE_PROVIDERS_LOOP = """
import asyncio, signal, subprocess
from apps.connectors import background
from apps.workers import server

async def has_a_pipe():
    child = await asyncio.create_subprocess_exec("test", "-p", "/dev/stdin", stdin=subprocess.PIPE)
    return await child.wait() == 0

def on_listening():
    print("has a pipe:", background.submit(has_a_pipe()).result())
    signal.raise_signal(signal.SIGTERM)

server.run("127.0.0.1", 0, on_listening)
"""


def test_a_provider_is_started_with_pipes(product):
    done = product.command("shell", "-c", START_A_CHILD_ON_THE_PROVIDERS_LOOP)

    assert "has a pipe: True" in done.stdout, done.stderr
