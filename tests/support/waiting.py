import time

SHORTEST_PAUSE, LONGEST_PAUSE = 0.005, 0.05


def eventually(condition, what="the condition", seconds=20):
    """Return the condition's value as soon as it is true.

    A costly condition is tried less often, as it takes the CPU from the work that it waits for.
    """
    deadline = time.monotonic() + seconds
    while True:
        began = time.thread_time()
        if value := condition():
            return value
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(min(SHORTEST_PAUSE + 4 * (time.thread_time() - began), LONGEST_PAUSE))
