"""From a command's bytes to bounded text."""

import tempfile
import tracemalloc
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from apps.workspaces.sandbox import Transcript


def test_text_is_the_same_wherever_the_chunks_split(tmp_path):
    raw = "\x1b[1;31mé€\x1b(B\x1b[m \x1b]8;;file:///a\x1b\\link\x1b]0;title\x07\0".encode()
    raw += b"\xff\n\x1b"
    for cut in range(len(raw)):
        live = []
        transcript = Transcript(100, tmp_path / "log", 1000, live.append)
        transcript.feed(raw[:cut])
        transcript.feed(raw[cut:])

        assert transcript.finish() == "".join(live) == "é€ link\ufffd\ufffd\n"


@given(st.lists(st.text("aé\n", max_size=60), max_size=6), st.integers(80, 120))
def test_the_result_fits_and_the_log_has_everything_exactly_when_it_is_cut(chunks, limit):
    whole = "".join(chunks) + "\n"
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "log"
        transcript = Transcript(limit, log, 10_000, lambda text: None)
        for chunk in [*chunks, "\n"]:
            transcript.feed(chunk.encode())

        text = transcript.finish("[end]")

        assert len(text) <= limit
        if len(whole + "[end]") <= limit:
            assert (text, log.exists()) == (whole + "[end]", False)
        else:
            assert text.startswith(whole[:10])
            assert text.endswith(whole[-10:] + "[end]")
            assert log.read_bytes() == whole.encode()


def test_a_flood_fills_neither_memory_nor_the_disk(tmp_path):
    transcript = Transcript(1000, tmp_path / "log", 5000, lambda text: None)
    tracemalloc.start()
    transcript.feed(b"\x1b]")
    for _ in range(200):
        transcript.feed("é".encode() * 2**15)
    transcript.feed(b"the end")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert peak < 2**21
    assert transcript.finish().endswith("the end")
    assert (tmp_path / "log").stat().st_size <= 5000
    assert "the log ends here" in (tmp_path / "log").read_text()
