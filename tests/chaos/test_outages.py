"""Two workers, of which one freezes or dies, and services that restart under them."""

import signal
import threading
from contextlib import contextmanager, suppress

import psycopg
import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from tests.support import Call, Reply, rows
from tests.support.product import Product
from tests.support.sandboxes import is_locked
from tests.support.services import Services
from tests.support.waiting import eventually
from tests.workers.visitor import Visitor

pytestmark = pytest.mark.slow

_SESSIONS = "SELECT state, wait_event_type FROM pg_stat_activity"


@pytest.fixture(scope="module")
def services():
    with Services() as services:
        yield services


@pytest.fixture(scope="module")
def product(tmp_path_factory, standin, services):
    home = tmp_path_factory.mktemp("outages")
    product = Product(home, standin.url, AGENTCHAT_LEASE_SECONDS="3", **services.env)
    product.start(workers=2)
    yield product
    product.kill()


@pytest.fixture(scope="module")
def visitor(product):
    visitor = Visitor(product)
    visitor.become_administrator()
    return visitor


@pytest.fixture
def workers(product):
    if len(product.workers) < 2:
        product.start_worker()
    return tuple(product.workers)


@contextmanager
def frozen(worker):
    worker.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        worker.send_signal(signal.SIGCONT)


def held_back(reply, until):
    return lambda _: until.wait(60) and reply


def id_of(chat):
    return chat.rpartition("/")[2]


def file_of(product, name):
    return eventually(lambda: next(product.data.glob(f"workspaces/*/files/{name}"), None), name)


def all_rows(product):
    tables = ["contexts_context", "contexts_message", "runs_run", "runs_toolcall", "runs_modelcall"]
    return [rows.read(product, f"SELECT * FROM {table} ORDER BY id") for table in tables]


def open_socket(visitor, chat):
    url = visitor.product.url
    address = f"{url.replace('http', 'ws')}/ws/contexts/{id_of(chat)}/"
    headers = {"Cookie": "; ".join(f"{c.name}={c.value}" for c in visitor.cookies)}
    return connect(address, origin=url, additional_headers=headers, max_queue=None)


def wait_for(text, socket):
    while text not in socket.recv(timeout=30):
        pass


@pytest.mark.parametrize("moment", ["between writes", "in a transaction"])
def test_a_worker_that_wakes_after_its_lease_writes_nothing(
    product, visitor, workers, model, moment
):
    (stale, spare), go = workers, threading.Event()
    model.otherwise = held_back(Reply("Late.", Call("create_file", path="late", content="x")), go)
    spare.send_signal(signal.SIGSTOP)
    try:
        chat = visitor.ask("Who answers?")
        eventually(lambda: model.requests, "the model to be asked")
        # On a busy machine the spare can lose so short a lease too, and rightly asks again.
        model.otherwise = lambda _: Reply("In time.")
        with psycopg.connect(product.env["DATABASE_URL"]) as blocker:
            if moment == "in a transaction":
                # The worker's next write waits for this row, and gets it only once it is frozen.
                blocker.execute(
                    "SELECT FROM contexts_context WHERE id = %s FOR UPDATE", [id_of(chat)]
                )
                go.set()
                eventually(lambda: ("active", "Lock") in rows.read(product, _SESSIONS))
            stale.send_signal(signal.SIGSTOP)
        if go.is_set():
            eventually(lambda: ("idle in transaction", "Client") in rows.read(product, _SESSIONS))
        go.set()
        spare.send_signal(signal.SIGCONT)
        assert visitor.answers(chat) == ["In time."]
        before, logged = all_rows(product), len(stale.log.read_text())
    finally:
        for worker in workers:
            worker.send_signal(signal.SIGCONT)

    gave_up = ("taken over or deleted", "its lease is left to run out")
    eventually(lambda: any(words in stale.log.read_text()[logged:] for words in gave_up))
    assert all_rows(product) == before
    assert visitor.request("GET", f"{chat}/files/late").status == 404


@pytest.mark.parametrize("name", ["redis", "postgres"])
def test_runs_outlast_the_crash_of_a_service(services, product, visitor, model, name):
    """While it is down, one run's command ends and another's answer arrives."""
    service, go = getattr(services, name), threading.Event()
    command = f"echo ran >> {name}; until [ -e go ]; do sleep 0.1; done; touch {name}-ended"
    model.when("Run it", Reply(Call("execute_command", command=command)))
    model.otherwise = held_back(Reply("All is well."), go)
    running, talking = visitor.ask("Run it."), visitor.ask("Say it.")
    trace = file_of(product, name)
    eventually(lambda: len(model.requests) == 2, "both runs to be under way")

    with open_socket(visitor, talking) as socket:
        socket.recv(timeout=30)
        service.stop(crash=True)
        try:
            go.set()
            trace.with_name("go").touch()
            file_of(product, f"{name}-ended")
            eventually(lambda: all(request.finished_at for request in model.requests[:2]))
        finally:
            service.start()
        with suppress(ConnectionClosed):
            wait_for("All is well.", socket)
    with open_socket(visitor, talking) as socket:
        wait_for("All is well.", socket)

    # If the outage outlasted the lease, the other worker may have taken over and asked.
    eventually(lambda: visitor.api("GET", running)["status"] != "running", seconds=60)
    for card in visitor.api("GET", running)["questions"]:
        assert (name, card["kind"]) == ("postgres", "recover")
        visitor.api("POST", f"{running}/messages", {"text": "done", "question_id": card["id"]})
    assert visitor.answers(running) == visitor.answers(talking) == ["All is well."]
    assert trace.read_text() == "ran\n"


def test_a_killed_workers_command_dies_with_it(product, visitor, workers, model):
    doomed, spare = workers
    model.say(Reply(Call("execute_command", command="flock lock sh -c 'touch held; sleep 100'")))
    with frozen(spare):
        chat = visitor.ask("Run it.")
        lock = file_of(product, "held").with_name("lock")
    assert is_locked(lock)

    doomed.kill()  # the process alone, as when memory runs out, and not its group

    eventually(lambda: not is_locked(lock), "the command to end")
    product.kill_worker(doomed)
    (card,) = eventually(lambda: visitor.api("GET", chat)["questions"], "the other worker to ask")
    assert card["kind"] == "recover"
