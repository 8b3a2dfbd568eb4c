"""Two `serve` processes and a worker, on a PostgreSQL and a Redis of their own."""

import re
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psycopg
import pytest
from django.utils.html import strip_tags
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from tests.support import Call, Reply
from tests.support.chat import PASSWORD as LOGIN_PASSWORD
from tests.support.product import EMBEDDED, Product
from tests.support.services import PASSWORD, Services
from tests.support.waiting import eventually
from tests.workers.visitor import Visitor

pytestmark = pytest.mark.slow

# With a lease this long there is no heartbeat, so Stop arrives by a hint or not at all.
SETTINGS = {
    "AGENTCHAT_LEASE_SECONDS": "3600",
    "AGENTCHAT_DATABASE_CONNECTIONS": "3",
    "AGENTCHAT_LOG": "debug",
}
QUESTION = {"question": "Which one?", "severity": "major", "options": ["red", "blue"]}
ENDLESS = Reply("The total is wrong. " * 500, pace=0.05)


@pytest.fixture(scope="module")
def services():
    with Services() as services:
        yield services


@pytest.fixture(scope="module")
def product(tmp_path_factory, standin, services):
    product = Product(tmp_path_factory.mktemp("scaled"), standin.url, **services.env, **SETTINGS)
    yield product
    product.kill()


@pytest.fixture(scope="module")
def twin(product):
    """Both start at once on an empty database, with a worker that is waiting for them."""
    worker, twin = product.start_worker(wait=False), product.twin()
    eventually(lambda: "Waiting for `agentchat serve`" in worker.log.read_text(), seconds=60)
    try:
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda server: server.start(workers=0), [product, twin]))
        eventually(lambda: "The worker is ready" in worker.log.read_text(), seconds=60)
        yield twin
    finally:
        twin.kill()


@pytest.fixture(scope="module")
def here(product, twin):
    visitor = Visitor(product)
    visitor.become_administrator()
    return visitor


@pytest.fixture(scope="module")
def there(here, twin):
    """The same browser, sent to the other process."""
    visitor = Visitor(twin)
    for cookie in here.cookies:
        visitor.cookies.set_cookie(cookie)
    return visitor


def new_chat(visitor, **fields):
    return f"/v1/contexts/{visitor.api('POST', '/v1/contexts', fields)['id']}"


def cookies(visitor):
    return "; ".join(f"{cookie.name}={cookie.value}" for cookie in visitor.cookies)


@contextmanager
def page(visitor, chat):
    """Open the conversation's socket, and yield a function that waits for a text on it."""

    def shows(text):
        html = words = ""
        while text not in html and text not in words:  # a reply's words come one by one
            words += strip_tags(html := opened.recv(timeout=30)).strip("\n")

    url = visitor.product.url
    address = f"{url.replace('http', 'ws')}{chat.replace('/v1/', '/ws/')}/"
    headers = {"Cookie": cookies(visitor)}
    with connect(address, origin=url, additional_headers=headers, max_queue=None) as opened:
        opened.recv(timeout=30)
        yield shows


def stop(visitor, chat):
    assert visitor.request("POST", f"{chat}/stop").status == 202
    visitor.answers(chat)
    return visitor.api("GET", chat)["outcome"]


def answer(visitor, chat, text):
    (question,) = eventually(lambda: visitor.api("GET", chat)["questions"], "a question")
    visitor.api("POST", f"{chat}/messages", {"text": text, "question_id": question["id"]})


def has_redis(log):
    said = log.read_text()
    return said.rfind("Redis is back") > said.rfind("Redis is out of reach")


def test_text_streams_to_the_other_process_and_stop_comes_back(here, there, model):
    model.say(ENDLESS)
    chat = new_chat(here)

    with page(there, chat) as shows:
        here.api("POST", f"{chat}/messages", {"text": "Why?"})
        shows("The total is wrong")

    assert here.api("GET", chat)["status"] == "running"
    assert stop(there, chat) == "stopped"


def test_answers_and_approvals_work_through_either_process(here, there, model):
    write = Call("create_file", path="colour.txt", content="blue")
    model.say(Reply(Call("ask_user", **QUESTION)), Reply(write), Reply("It is written."))
    chat = here.ask("Pick a colour.", autonomy="ask")

    answer(there, chat, "blue")
    eventually(lambda: len(model.requests) == 2, "the answer to reach the model")
    answer(here, chat, "allow")

    assert there.answers(chat) == ["It is written."]
    assert there.request("GET", f"{chat}/files/colour.txt").text == "blue"


def test_the_inbox_and_a_deactivation_reach_sockets_in_the_other_process(here, twin, model):
    model.say(Reply(Call("ask_user", **QUESTION)))
    link = re.search(r"/team/join/[\w-]+/", here.submit("/team/invitations/", note="Grace").text)[0]
    (grace := Visitor(twin)).request("GET", link)
    grace.submit(link, username="grace", password1=LOGIN_PASSWORD, password2=LOGIN_PASSWORD)
    deactivate = re.search(r"/team/people/\d+/deactivate/", here.request("GET", "/team/").text)[0]

    with page(grace, "/v1/inbox") as inbox_shows, page(grace, new_chat(grace)) as chat_shows:
        grace.ask("Pick a colour.")
        for shows in (inbox_shows, chat_shows):
            shows('data-count="1"')
        here.submit(deactivate)
        for shows in (inbox_shows, chat_shows):
            with pytest.raises(ConnectionClosed, match="4401"):
                shows("anything more")


@pytest.mark.parametrize("fault", ["dies", "freezes"])
def test_work_goes_on_without_redis_and_streams_again_after(services, here, there, model, fault):
    model.say(Reply("Said without Redis."), ENDLESS, ENDLESS)
    chat, redis, (worker,) = new_chat(here), services.redis, here.product.workers
    with page(there, chat) as shows:
        redis.stop(crash=True) if fault == "dies" else redis.process.send_signal(signal.SIGSTOP)
        try:
            here.api("POST", f"{chat}/messages", {"text": "One."})
            shows("Said without Redis.")
            assert "Redis is out of reach" in here.request("GET", "/readyz").text
            unheard = here.ask("Two.")
            eventually(lambda: len(model.requests) == 2, "the sweep")
            assert stop(there, unheard) == "stopped"
        finally:
            redis.start() if fault == "dies" else redis.process.send_signal(signal.SIGCONT)

        eventually(lambda: has_redis(there.product.log) and has_redis(worker.log), "Redis")
        offers = worker.log.read_text().count("is offered")
        here.api("POST", f"{chat}/messages", {"text": "Three."})
        shows("The total is wrong")
        assert stop(there, chat) == "stopped"

    eventually(lambda: worker.log.read_text().count("is offered") > offers, "Celery's task", 60)
    assert PASSWORD not in worker.log.read_text() + here.product.log.read_text()


def test_open_pages_and_workers_outlive_a_restart_of_postgresql(services, here, there, model):
    model.say(Reply("Said after the restart."))
    chat = new_chat(here)
    with page(there, chat) as shows:
        services.postgres.stop()
        try:
            probes = [
                Visitor(here.product).request("GET", path) for path in ("/healthz", "/readyz")
            ]
        finally:
            services.postgres.start()
        here.api("POST", f"{chat}/messages", {"text": "Still there?"})
        shows("Said after the restart.")

    assert [probe.status for probe in probes] == [200, 503]
    assert here.request("GET", "/readyz").text == "ok\n"


def test_dropped_requests_and_sockets_give_their_connections_back(here):
    chat = new_chat(here)
    request = f"GET {chat} HTTP/1.1\r\nHost: 127.0.0.1\r\nCookie: {cookies(here)}\r\n\r\n"
    for _ in range(10):
        with socket.create_connection(("127.0.0.1", here.product.port)) as dropped:
            dropped.sendall(request.encode())
            here.request("GET", "/healthz")
        with page(here, chat):
            pass

    assert here.api("GET", chat)["status"] == "idle"


def test_sigterm_lets_a_command_finish_and_hands_the_run_over(product, here, model):
    command = "echo ran >> trace; until [ -e go ]; do sleep 0.1; done"
    model.say(Reply(Call("execute_command", command=command)), Reply("It ran."))
    chat = here.ask("Run it.")
    trace = eventually(lambda: next(product.data.glob("workspaces/*/files/trace"), None))
    (leaving,) = product.workers

    leaving.terminate()
    product.start_worker()
    trace.with_name("go").touch()

    assert leaving.wait(30) == 0
    assert here.answers(chat) == ["It ran."]
    assert trace.read_text() == "ran\n"
    assert not model.requests[-1].results[0].get("is_error")


@pytest.mark.parametrize(
    ("command", "name", "said"),
    [
        ("worker", "AGENTCHAT_DATA_DIR", "another data folder"),
        ("serve", "AGENTCHAT_SECRET_KEY", "another secret key"),
    ],
)
def test_a_process_that_shares_too_little_is_refused(product, twin, tmp_path, command, name, said):
    stray = product.twin()
    stray.env = product.env | {name: str(tmp_path)}

    done = stray.command(command, *["--port", "0"] * (command == "serve"))

    assert (done.returncode, said in done.stderr) == (1, True), done.stderr


@pytest.mark.parametrize("command", [["serve", "--port", "0"], ["worker"]])
def test_a_wrong_password_is_explained_and_not_shown(services, tmp_path, standin, command):
    wrong = {name: url.replace(PASSWORD, "hunter2") for name, url in services.env.items()}

    done = Product(tmp_path, standin.url, **wrong).command(*command)

    assert done.returncode == 1
    assert "correct DATABASE_URL" in done.stderr and "correct REDIS_URL" in done.stderr
    assert "hunter2" not in done.stderr and "Traceback" not in done.stderr


def test_another_programs_database_is_left_alone(services, tmp_path, standin):
    env = services.new_env()
    with psycopg.connect(env["DATABASE_URL"], autocommit=True) as database:
        database.execute("CREATE TABLE invoices (id int)")

        done = Product(tmp_path, standin.url, **env).command("serve", "--port", "0")

        tables = database.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        assert tables.fetchall() == [("invoices",)]
    assert "another program's tables (invoices)" in done.stderr


def test_an_installation_moves_over_from_sqlite(services, tmp_path, model):
    """By the steps of docs/reference/deployment.md."""
    model.say(Reply(Call("ask_user", **QUESTION)), Reply("Blue it is."), Reply("Hello."))
    with Product(tmp_path, model.url, **EMBEDDED) as product:
        visitor = Visitor(product)
        visitor.become_administrator()
        chat = visitor.ask("Pick a colour.")
        eventually(lambda: visitor.api("GET", chat)["status"] == "waiting")
        product.kill()
        dump = "dumpdata --natural-foreign -e contenttypes -e auth.permission -o rows.json"
        assert product.command(*dump.split()).returncode == 0

        product.env |= services.new_env()
        for step in ("migrate", "flush --no-input", "loaddata rows.json"):
            done = product.command(*step.split())
            assert done.returncode == 0, done.stderr
        product.start()

        answer(visitor, chat, "blue")
        assert visitor.answers(chat) == ["Blue it is."]
        assert visitor.answers(visitor.ask("Hi.")) == ["Hello."]
