"""Several people work while processes are killed. `make chaos` is this with more kills.

The seed fixes the victims, the pauses and what people do. The machine's timing does the rest.
"""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from random import Random

import pytest

from tests.chaos import people, script
from tests.chaos.killer import Killer
from tests.chaos.tally import Tally
from tests.support.product import EMBEDDED, Product
from tests.support.services import Services

pytestmark = pytest.mark.slow

KILLS = int(os.environ.get("CHAOS_KILLS", "3"))
SEED = os.environ.get("CHAOS_SEED", "1")
PEOPLE = 4
SETTINGS = {"AGENTCHAT_LEASE_SECONDS": "2"}


@pytest.fixture(params=["embedded", "scaled"])
def product(request, tmp_path, model):
    with ExitStack() as stack:
        mode = stack.enter_context(Services()).env if request.param == "scaled" else EMBEDDED
        product = Product(tmp_path, model.url, **SETTINGS, **mode)
        stack.callback(product.kill)
        product.start(workers=2)
        yield product


def test_no_message_is_lost_and_no_effect_repeated(product, model):
    model.otherwise = script.reply
    tally, enough = Tally(), threading.Event()
    killer = Killer(product, Random(SEED), tally)
    crowd = [
        people.Person(number, token, product.url, Random(f"{SEED}/{number}"), tally)
        for number, token in enumerate(people.tokens(product, PEOPLE))
    ]

    with ThreadPoolExecutor(PEOPLE) as pool:
        busy = [pool.submit(person.keep_busy, enough) for person in crowd]
        start, kills = time.monotonic(), 0
        try:
            # A few kills can all miss, since a worker may be idle. Then some more follow.
            while kills < (KILLS if tally.counts["cut off: runs"] else KILLS + 10):
                killer.strike()
                kills += 1
                if any(person.done() for person in busy):
                    break
        finally:
            enough.set()
        seconds = time.monotonic() - start
    killer.check_finished_steps()

    print(f"\nSeed {SEED}: {kills} kills in {seconds:.0f} s. Logs are in {product.home}\n{tally}")
    for person in busy:
        person.result()
    assert tally.faults == []
    assert tally.counts["cut off: runs"], "no kill met any work"
