"""From a command's bytes to bounded text."""

import random
import re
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
        transcript = Transcript(
            100, tmp_path / "log", 1000, lambda final, _, to=live: to.append(final)
        )
        transcript.feed(raw[:cut])
        transcript.feed(raw[cut:])

        assert transcript.finish() == "".join(live) == "é€ link\ufffd\ufffd\n"


@given(st.lists(st.text("aé\n", max_size=60), max_size=6), st.integers(80, 120))
def test_the_result_fits_and_the_log_has_everything_exactly_when_it_is_cut(chunks, limit):
    whole = "".join(chunks) + "\n"
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "log"
        transcript = Transcript(limit, log, 10_000, lambda *_: None)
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
    transcript = Transcript(1000, tmp_path / "log", 5000, lambda *_: None)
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
    transcript = Transcript(30_000, log, 2**20, lambda *_: None)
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
        b"\x1b[32mok\x1b[0m\x07\x08\n",
        "ok Проверка\n".encode("cp1251"),
        "ok 日本語\n".encode("cp932"),
    ],
)
def test_unusual_text_is_not_taken_for_binary(tmp_path, line):
    assert transcribe(line * 1000, tmp_path / "log").count("ok") == 1000
    assert not (tmp_path / "log").exists()


def frames(form, first=0):
    return "".join(form.format(n) for n in range(first, 3000))


@pytest.mark.parametrize("chunk_bytes", [13, 2**16])
@pytest.mark.parametrize(
    ("bar", "last"),
    [
        (frames("\rcopying {}"), "copying 2999"),
        (frames("copying {}\r") + "\x1b[Kcopied", "copied"),
        (frames("\x1b[2K\x1b[1G\x1b[36mcopying\x1b[0m {}"), "copying 2999"),
        ("copying     " + frames("\b\b\b\b{:4}"), "copying 2999"),
        ("a\nb\n" + frames("\x1b[2Aa {0}\x1b[K\nb {0}\x1b[K\n") + "end", "a 2999\nb 2999\nend"),
        ("\n" + frames("\x1b[2K\x1b[1A\x1b[2K\x1b[Ga\nb {}"), "a\nb 2999"),
        ("at \x1b7" + frames("\x1b8\x1b[J{}"), "at 2999"),
    ],
    ids=["return", "return last", "column", "backspace", "up", "erase and up", "restore"],
)
def test_a_progress_bar_leaves_its_last_frame(tmp_path, bar, last, chunk_bytes):
    raw = f"{bar}\nThe disk is slow.\n{bar}\n".encode()

    text = transcribe(raw, tmp_path / "log", chunk_bytes)

    assert (
        re.sub(r"\A\[… [\d,]+ overwritten.*\n", "", text) == f"{last}\nThe disk is slow.\n{last}\n"
    )


@pytest.mark.parametrize("chunk_bytes", [1, 13, 2**16])
@pytest.mark.parametrize(
    "rows",
    [
        ["Dear Ann", "The parcel left on Monday.", "Yours"],
        ["day,share", *(f"{n}/2/2020,{n}%" for n in range(300))],
        [f"{n}\t{n * n}" for n in range(30)],
        ["", "Minutes", "", "", "Nobody came.", "", "The end"],
        [str(n) for n in range(2100)],
        [f"{n * 37 % 100}%" for n in range(60)],
        ["", *(f"Invoice {n} is paid" for n in range(400))],
        [f"INFO sent to {'abcdefg'[n % 7]}..." for n in range(40)],
        ["Part 1 of 2", "Part 2 of 2"],
    ],
    ids=["prose", "csv", "table", "blank lines", "column", "shares", "alike", "log", "short"],
)
def test_a_file_whose_lines_end_in_cr_is_shown_whole(tmp_path, rows, chunk_bytes):
    raw = "\r".join(rows) + "\n" + frames("{}% of the file\r", first=2900) + "\n" + "\r".join(rows)

    text = transcribe(raw.encode(), tmp_path / "log", chunk_bytes)

    assert text.splitlines()[1:] == [*rows, "2999% of the file", *rows]


def test_a_cr_file_outlasts_a_cursor_move_and_keeps_its_order(tmp_path):
    rows = ["one", "two", "three", "x" * 20_000, "four", "five", "six"]
    assert transcribe("\r".join(rows).encode() + b"\x1b[K", tmp_path / "log").split() == rows


def test_a_message_among_frames_is_kept_whatever_it_says(tmp_path):
    bar = frames("\r{}/3000\r")
    text = transcribe(f"{bar}The mirror is old{bar}".encode(), tmp_path / "log")
    assert text.splitlines()[1:] == ["2999/3000", "The mirror is old", "2999/3000"]


def test_a_warning_outlasts_a_counter_that_may_be_a_column_of_numbers(tmp_path):
    bar = frames("\r{}") * 3
    assert "warning: slow" in transcribe(f"{bar}\nwarning: slow\n{bar}".encode(), tmp_path / "log")


def test_a_warning_outlasts_a_bar_that_prints_a_line_for_each_frame(tmp_path):
    bar = frames("Pulling layer {} of 3000\n")
    raw = f"error: first\n{bar}UserWarning: the cache is old\n{bar}error: last\n"

    text = transcribe(raw.encode(), tmp_path / "log")

    assert "left out …]\n[Left out: UserWarning: the cache is old]\n" in text
    assert (text.count("error:"), len(text) <= 30_000) == (2, True)


@pytest.mark.parametrize("length", range(285, 1100, 100))
def test_an_overwritten_warning_never_ends_in_half_a_secret(tmp_path, length):
    secret = "key-" + "s" * 200
    raw = f"\r{'error: bad token'.ljust(length)}{secret}\rdone\x1b[K"
    assert "key-" not in transcribe(raw.encode(), tmp_path / "log").replace(secret, "")


def test_clearing_the_screen_keeps_what_came_before(tmp_path):
    raw = "The disk is slow.\n" + frames("\x1b[2J\x1b[Hjobs\n{} done\n")
    assert transcribe(raw.encode(), tmp_path / "log").endswith("slow.\njobs\n2999 done\n")


def test_a_warning_that_a_frame_overwrites_is_kept_live_and_in_the_result(tmp_path):
    live = []
    transcript = Transcript(1000, tmp_path / "log", 0, lambda *parts: live.append("".join(parts)))
    bar = frames("\r{}%\x1b[K")
    transcript.feed(f"{bar}\rWARNING: no lock\x1b[K{bar}".encode())

    assert live[-1] == "2999%\n[Overwritten: WARNING: no lock]\n"
    note = "[… 6,000 overwritten lines are left out; `| cat -v` would show them …]\n"
    assert transcript.finish() == note + live[-1]


@pytest.mark.parametrize("chunk_bytes", [1, 2, 100])
def test_crlf_overwrites_nothing(tmp_path, chunk_bytes):
    assert transcribe(b"a\r\n\r\nb\r\n", tmp_path / "log", chunk_bytes) == "a\r\n\r\nb\r\n"


def test_the_log_of_binary_output_begins_with_the_text_before_it(tmp_path):
    transcript = Transcript(30_000, tmp_path / "log", 2**20, lambda *_: None)
    transcript.feed(b"Before\n")
    transcript.feed(bytes(5000))
    transcript.finish()

    assert (tmp_path / "log").read_bytes() == b"Before\n" + bytes(5000)
