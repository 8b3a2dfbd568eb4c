import marshal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.text import json_files
from apps.text.encoding import text_of
from apps.workspaces.snapshots import diffs, objects
from apps.workspaces.snapshots.deltas import PLAIN, Delta, Version
from apps.workspaces.workspace import Workspace

CODE = "import os\n\ndef main(argv):\n    return os.path.join(argv[0], 'the file')\n"


@pytest.mark.parametrize(
    ("encoding", "comment"),
    [
        ("cp1252", "Il file non è più disponibile, perché è già stato rimosso"),
        ("cp1251", "сумма заказа"),
        ("cp1254", "Günaydın, nasılsınız? Teşekkür ederim"),
        ("cp1255", "שלום עולם"),
        ("cp932", "合計を計算する"),
        ("big5", "這是設定檔案"),
        ("cp949", "설정 파일"),
    ],
)
def test_one_comment_in_a_long_source_file_is_enough(encoding, comment):
    text = f"{CODE * 300}# {comment}\n{CODE * 300}"
    assert text_of(text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("encoding", "word"), [("utf-8", "done"), ("cp1251", "задача выполнена"), ("utf-16", "Лёд")]
)
def test_a_log_with_colour_codes_is_text(encoding, word):
    text = f"\x1b[32mok\x1b[0m {word}\n" * 20
    assert text_of(text.encode(encoding)) == text


@pytest.mark.parametrize("start", ["", "\ufeff", "# coding: cp1251\n", "a stray \0\n"])
def test_utf8_is_found_however_late_it_shows(start):
    assert text_of(f"{start}{CODE * 5000}# né".encode()).endswith("# né")


@given(
    st.sampled_from(["", "MZ", "ID3", "+AGE-", "\x1b$B", "GIF89a", "# coding: cp1251\n"]),
    st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff")),
)
def test_valid_utf8_is_never_taken_for_anything_else(start, text):
    assert text_of((start + text).encode()) == start + text


def test_a_small_compiled_file_is_binary():
    assert text_of(bytes(12) + marshal.dumps(compile("", "shop/__init__.py", "exec"))) is None


def test_json_is_read_in_a_legacy_encoding():
    assert json_files.parse('{"name": "Café"}'.encode("cp1252"), "It") == {"name": "Café"}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_change_is_shown_in_the_files_encoding(tmp_path, encoding):
    (workspace := Workspace(tmp_path / "workspace")).create()
    with objects.opened(workspace) as store:

        def version(text, encoding=encoding):
            return Version(PLAIN, store.add(text.encode(encoding)))

        edited = Delta("a", version("thé\n"), version("café\n"))
        converted = Delta("b", version("crème\n"), version("crème\n", "utf-8"))

    first, second = diffs.describe(workspace, [edited, converted])

    assert first.text.endswith("-thé\n+café\n")
    assert (first.added, first.removed, second.path) == (1, 1, "b")
