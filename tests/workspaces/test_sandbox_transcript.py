"""From a command's bytes to bounded text."""

import random
import tempfile
import tracemalloc
from pathlib import Path

import pytest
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


def transcribe(raw, log, chunk_bytes=2**16):
    transcript = Transcript(30_000, log, 2**20, lambda text: None)
    for start in range(0, len(raw), chunk_bytes):
        transcript.feed(raw[start : start + chunk_bytes])
    return transcript.finish()


@pytest.mark.parametrize("chunk_bytes", [7, 5000, 2**16])
@pytest.mark.parametrize(
    "blob", [random.Random(0).randbytes(90_000), bytes(90_000)], ids=["noise", "zeros"]
)
def test_text_around_binary_output_is_kept(tmp_path, blob, chunk_bytes):
    after = "A line of the report.\n" * 300

    text = transcribe(b"Before\n" + blob + after.encode(), tmp_path / "log", chunk_bytes)

    assert text.startswith("Before\n")
    assert text.endswith(after)
    assert text.count("bytes of binary output") == 1
    assert len(text) < len(after) + 600


@pytest.mark.parametrize(
    "line",
    [
        b"./ok\0",
        b"\x1b[32mok\x1b[0m\x07\x08\r",
        "ok Проверка\n".encode("cp1251"),
        "ok 日本語\n".encode("cp932"),
    ],
)
def test_unusual_text_is_not_taken_for_binary(tmp_path, line):
    assert transcribe(line * 1000, tmp_path / "log").count("ok") == 1000
    assert not (tmp_path / "log").exists()
