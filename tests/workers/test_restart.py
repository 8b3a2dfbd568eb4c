import signal
import sqlite3
from contextlib import closing

import pytest

from apps.agent.loop import MAX_TAKEOVERS
from tests.support import Call, Reply
from tests.support.product import EMBEDDED, Product
from tests.support.waiting import eventually
from tests.workers.visitor import Visitor

pytestmark = pytest.mark.slow

ANSWER = "The total is wrong because the discount is applied twice. " * 3


@pytest.fixture(scope="module")
def visitor(tmp_path_factory, standin):
    home = tmp_path_factory.mktemp("restart")
    with Product(home, standin.url, **EMBEDDED, AGENTCHAT_LEASE_SECONDS="2") as product:
        visitor = Visitor(product)
        visitor.become_administrator()
        yield visitor


def has_saved_draft(product):
    with closing(sqlite3.connect(product.data / "agentchat.sqlite3")) as database:
        return database.execute("SELECT 1 FROM runs_run WHERE draft LIKE '%total%'").fetchall()


def test_killed_run_resumes_with_no_doubled_text(visitor, model):
    product = visitor.product
    model.say(Reply(ANSWER, pace=0.08, fault="stall"), Reply(ANSWER))
    chat = visitor.ask("Why is the total wrong?")
    eventually(lambda: has_saved_draft(product), "a part of the answer to be saved")

    product.kill()
    product.start()

    assert visitor.answers(chat) == [ANSWER.strip()]
    assert "total is wrong because" not in model.requests[-1].text
    assert "one-time link" not in product.log.read_text()


@pytest.mark.parametrize("request_to_end", [signal.SIGINT, signal.SIGTERM])
def test_signal_in_mid_answer_ends_the_server_cleanly(visitor, model, request_to_end):
    product = visitor.product
    if product.process.poll() is not None:
        product.start()
    model.otherwise = lambda _: Reply(ANSWER, fault="stall")
    visitor.ask("Why is the total wrong?")
    eventually(lambda: model.requests, "the model to be asked")
    before = product.log.read_text()

    product.process.send_signal(request_to_end)

    assert product.process.wait(10) == 0
    assert product.log.read_text() == before


def test_clean_restarts_neither_wait_for_the_lease_nor_use_up_the_run(tmp_path, standin, model):
    restarts = MAX_TAKEOVERS + 1
    command = Reply(Call("execute_command", command="echo ran >> trace; sleep 2; echo ended"))
    model.say(command, *[Reply(ANSWER, fault="stall")] * (restarts - 1), Reply(ANSWER))
    with Product(tmp_path, standin.url, **EMBEDDED, AGENTCHAT_LEASE_SECONDS="3600") as product:
        visitor = Visitor(product)
        visitor.become_administrator()
        chat = visitor.ask("Why is the total wrong?")
        trace = eventually(lambda: next(product.data.glob("workspaces/*/files/trace"), None))

        for restart in range(restarts):
            eventually(lambda done=restart: len(model.requests) > done, "the run to go on")
            product.process.terminate()
            assert product.process.wait(10) == 0
            product.start()

        assert visitor.answers(chat) == [ANSWER.strip()]
    assert trace.read_text() == "ran\n"
    assert "ended" in model.requests[1].results[0]["text"]
