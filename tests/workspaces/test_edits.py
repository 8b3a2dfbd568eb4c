import codecs
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.text.encoding import text_of
from apps.workspaces.edits import replace
from apps.workspaces.errors import WorkspaceError

SENTENCES = {
    "cp1252": "Le café coûte 3 € – “très” cher, señor Müller.",
    "cp1250": "Zażółć gęślą jaźń, powiedział właściciel sklepu.",
    "cp1251": "Съешь ещё этих мягких французских булок, да выпей чаю.",
    "shift_jis": "これは日本語のテストです。合計金額を表示します。",
    "euc_jp": "これは日本語のテストです。合計金額を表示します。",
    "gbk": "这是一个中文的测试文件，我们在这里计算总价格。",
    "euc_kr": "이것은 한국어 테스트 파일입니다. 합계를 계산합니다.",
    "utf-8-sig": "Grüße 🌍",
    "utf-16": "Grüße 🌍",
    "utf-16-be": "Grüße",
    "utf-32": "Grüße 🌍",
}


@pytest.mark.parametrize(("encoding", "sentence"), SENTENCES.items())
def test_text_is_read_and_written_in_the_files_encoding(encoding, sentence):
    data = f"# {sentence}\r\nname = 'x'\r\n".encode(encoding)

    assert text_of(data) == f"# {sentence}\nname = 'x'\n"
    edited = replace(data, f"{sentence}\nname = 'x'", f"{sentence}\n\nname = '{sentence}'")
    assert edited.data == f"# {sentence}\r\n\r\nname = '{sentence}'\r\n".encode(encoding)


@pytest.mark.parametrize(
    "text",
    [
        "São João não é",
        "¿Qué? ¡Sí! año",
        "Die Größe der Tür ändern",
        "It is late — and it’s cold",
        "Copyright © 2019 Acme",
    ],
)
def test_short_western_text_is_not_taken_for_another_script(text):
    assert text_of(text.encode("cp1252")) == text


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"one\r\ntwo\r\ncaf\xe9 \x99", "one\ntwo", "1\n2", b"1\r\n2\r\ncaf\xe9 \x99"),
        (b"a\r\nb\nc\r\nd", "a\nb\nc\nd", "A\nB\nC\nD", b"A\r\nB\nC\r\nD"),
        (b"a\r\nb\nc\r\n", "b", "b\nB", b"a\r\nb\nB\nc\r\n"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"a\r\nb\r\nc\r\n", "\nb", "", b"a\r\nc\r\n"),
        (b"a\rb\r", "a\nb", "a\nx\nb", b"a\rx\rb\r"),
        (b"a\r\r\nb\r\r\n", "a\nb", "a\nc", b"a\r\r\nc\r\r\n"),
        (b"a\nb\n", "a\r\nb", "a\r\nx\r\nb", b"a\nx\nb\n"),
        (b"\xc3\xa9 a \xe2\x82", "a \ufffd\ufffd", "A \ufffd\ufffd", b"\xc3\xa9 A \xe2\x82"),
        (b"\xff\xfea\x00b\x00!", "ab", "c", b"\xff\xfec\x00!"),
        (b"# coding: cp932\n\x87\x90 a", "≒ a", "≒ b", b"# coding: cp932\n\x87\x90 b"),
        (b"# coding: latin-1\nx", "x", "é", b"# coding: latin-1\n\xe9"),
        (b"# coding: utf-8\nx", "x", "é", b"# coding: utf-8\n\xc3\xa9"),
        (b"On encoding.\nx", "x", "é", b"On encoding.\n\xc3\xa9"),
        (b"\xc3\xa9 a \xff b", "b", "é", b"\xc3\xa9 a \xff \xc3\xa9"),
        (b"text with a stray \0 in it", "\ufffd in", "\ufffd IN", b"text with a stray \0 IN it"),
        (b"a", "a", "b\0\ud83d", "b\ufffd\ufffd".encode()),
    ],
)
def test_an_edit_keeps_every_other_byte(before, old, new, after):
    assert replace(before, old, new).data == after


@pytest.mark.parametrize(
    ("data", "old", "new", "cause"),
    [
        (b"x\ny\nx\n", "x", "z", "2 times, at lines 1, 3"),
        (b"\naaa", "aa", "b", "overlap, at line 2"),
        (b"x", "", "y", "empty"),
        (b"x", "x", "x", "the same"),
        (b"x", "y", "z", "not in the file"),
        (b"if a:\n\treturn 1\n", "    return 1", "", "Line 2 starts a match but for white space"),
        (b"Le caf\xe9 co\xfbte tr\xe8s cher", "caf", "→", r"cp1252, which has no → \(U\+2192\)"),
        (b"\x00\x01\x02x", "x", "y", "binary"),
        (b"# coding: euc-jp\n\x8f\xa2\xb7 a", "a", "b", "could damage"),
    ],
)
def test_a_doubtful_edit_is_refused(data, old, new, cause):
    with pytest.raises(WorkspaceError, match=cause):
        replace(data, old, new)


def test_everywhere_replaces_each_match_but_none_that_overlap():
    edit = replace(b"-\nx\r\nx\n", "x", "y\nz", everywhere=True)
    assert (edit.data, edit.count, edit.line) == (b"-\ny\r\nz\r\ny\nz\n", 2, 2)
    with pytest.raises(WorkspaceError, match="overlap"):
        replace(b"aaa", "aa", "b", everywhere=True)


@given(st.binary(max_size=40), st.binary(max_size=40), st.sampled_from(["new", "né", "新"]))
def test_an_edit_keeps_every_other_byte_whatever_the_encoding_is_taken_for(head, tail, new):
    head, tail = head + b" first = ", b" # and the rest\n" + tail
    with suppress(WorkspaceError):
        after = replace(head + b"OLD_VALUE" + tail, "OLD_VALUE", new).data
        assert (after[: len(head)], after[-len(tail) :]) == (head, tail)


FORMATS = [
    (b"", "utf-8", "ab \té日🌍\f\u2028"),
    (codecs.BOM_UTF8, "utf-8", "ab é\ufeff"),
    (codecs.BOM_UTF16_LE, "utf-16-le", "ab é🌍\u0a0d"),
    (codecs.BOM_UTF16_BE, "utf-16-be", "ab é🌍\u0a0d"),
    (b"# coding: cp1252\n# caf\xe9\n", "cp1252", "ab é€"),
    ("# coding: cp932\n# 設定\n".encode("cp932"), "cp932", "ab 表ソ"),
]


@given(st.data(), st.sampled_from(FORMATS))
def test_any_edit_changes_the_match_and_nothing_around_it(data, chosen):
    start, encoding, alphabet = chosen
    stored = st.lists(st.sampled_from([*alphabet, "\n", "\r\n"])).map("".join)
    head, old, tail = (data.draw(stored) for _ in range(3))
    new = data.draw(st.text([c for c in f"{alphabet}\n" if not "\ud800" <= c <= "\udfff"]))

    def encode(text):
        return text.encode(encoding, "surrogateescape")

    before = start + encode(f"{head}<{old}>{tail}")
    shown = text_of(before)
    quoted = shown[shown.index("<") : shown.index(">") + 1]

    after = replace(before, quoted, f"[{new}]").data

    assert after.startswith(start + encode(f"{head}["))
    assert after.endswith(encode(f"]{tail}"))
    assert text_of(after) == shown.replace(quoted, f"[{new}]")
    framed = replace(before, quoted, f"[{quoted[1:-1]}]").data
    assert framed == start + encode(f"{head}[{old}]{tail}")
