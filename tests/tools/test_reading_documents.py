import base64
import json
from datetime import date, datetime, timedelta
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import docx
import openpyxl
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from PIL import Image
from pypdf import PdfReader, PdfWriter

from apps.documents import converter
from tests.support.gitserver import put

OLE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(500)


@pytest.fixture
def read(use, workspace):
    def read(name, data, **arguments):
        put(workspace.root, {name: data})
        return use("read_file", path=name, **arguments)

    return read


def saved(save, *options):
    save(output := BytesIO(), *options)
    return output.getvalue()


def lines(result):
    assert not result.is_error, result.text
    return [line.partition("\t")[2] for line in result.text.split("\n")]


def shown(result):
    (block,) = result.media
    return BytesIO(base64.b64decode(block["source"]["data"]))


def pdf(pages, password=None):
    """Each page is as wide as its number."""
    writer = PdfWriter()
    for number in range(1, pages + 1):
        writer.add_blank_page(number, 100)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    return saved(writer.write)


def rezipped(data, name, change):
    with ZipFile(BytesIO(data)) as old, ZipFile(output := BytesIO(), "w", ZIP_DEFLATED) as new:
        for each in old.namelist():
            new.writestr(each, change(old.read(each)) if each == name else old.read(each))
    return output.getvalue()


def test_a_picture_is_fitted_whatever_its_name(read):
    result = read("scan", saved(Image.new("I;16", (4000, 40), 32768).save, "TIFF"))
    picture = Image.open(shown(result))
    assert (picture.format, picture.size) == ("JPEG", (2000, 20))
    assert picture.getpixel((9, 9)) == (128, 128, 128)


def test_a_long_pdf_comes_in_ranges_of_pages(read):
    def widths(result):
        return [page.mediabox.width for page in PdfReader(shown(result)).pages]

    start, end = read("a.pdf", pdf(23)), read("a.pdf", pdf(23), offset=21, limit=9)
    assert "[Pages 1-20 of 23. Go on with offset=21.]" in start.text
    assert (widths(start), widths(end)) == (list(range(1, 21)), [21, 22, 23])
    assert "ends at page 23" in read("a.pdf", pdf(23), offset=24).text


def test_a_pdf_that_viewers_open_is_shown(read):
    reader = PdfReader(shown(read("a.pdf", b"\r\n" + pdf(2, password=""))))
    assert (reader.is_encrypted, len(reader.pages)) == (False, 2)


def test_a_word_document_keeps_its_order_and_structure(read):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Draft"
    document.add_heading("Terms", 2)
    document.add_paragraph("Sign", "List Number")
    table = document.add_table(2, 2)
    table.cell(0, 0).merge(table.cell(0, 1)).text = "Fees"
    table.cell(1, 0).text, table.cell(1, 1).text = "a|b", "4\n5"
    document.add_paragraph("Pay", "List Number")
    document.add_paragraph("Aside", "List Bullet")
    last = document.add_paragraph("Due in ")
    for change in (
        "<w:del {}><w:r><w:delText>30</w:delText></w:r></w:del>",
        "<w:ins {}><w:r><w:t>14</w:t></w:r></w:ins>",
        "<w:sdt {}><w:sdtContent><w:r><w:t> days</w:t></w:r></w:sdtContent></w:sdt>",
    ):
        last._p.append(parse_xml(change.format(nsdecls("w"))))
    document.add_comment(document.add_paragraph("End").runs, "Really?", author="Ada")

    assert lines(read("terms.docx", saved(document.save))) == [
        *("## Terms", "1. Sign", "| Fees |  |", r"| a\|b | 4<br>5 |", "", "2. Pay", "- Aside"),
        *("Due in 14 days", "End[comment 0]", "[header] Draft", "[comment 0] Ada: Really?"),
    ]
    part = read("terms.docx", saved(document.save), offset=2, limit=1).text
    assert part == "2\t1. Sign\n[Lines 2-2 of 11. Go on with offset=3.]"


def test_a_workbook_shows_every_sheet_as_people_see_it(read):
    book = openpyxl.Workbook()
    book.active.append([date(2031, 3, 9), datetime(2031, 3, 9, 8, 5), timedelta(hours=26), True])
    book.active.append([0.1 + 0.2, None, 0.125, 501])
    book.active["C2"].number_format, book.active["D2"].number_format = "0.0%", "00000"
    sums = book.create_sheet("Sums")
    sums.sheet_state = "hidden"
    sums["B7"], sums["C7"], sums["B9"] = "=1+1", "=6*7", "two\nlines"

    def as_others_save(xml):
        xml = xml.replace(b'ref="B7:C9"', b'ref="A1"').replace(b"<v/>", b"<v></v>")
        return xml.replace(b"6*7</f><v>", b"6*7</f><v>42")

    data = rezipped(saved(book.save), "xl/worksheets/sheet2.xml", as_others_save)
    index, _, *rest = lines(read("book.xlsx", data))
    assert index == "Sheets: Sheet at line 3, Sums (hidden) at line 6"
    assert rest == [
        "# Sheet: Sheet",
        "[A1] 2031-03-09 | 2031-03-09 08:05:00 | 26:00:00 | TRUE",
        "[A2] 0.3 | [C2] 12.5% | 00501",
        *("# Sheet: Sums (hidden)", "[B7] =1+1 | 42", r"[B9] two\nlines"),
    ]


def blank_docx():
    return saved(docx.Document().save)


def docx_that_declares_a_gigabyte():
    with ZipFile(output := BytesIO(blank_docx()), "a") as archive:
        archive.writestr("word/large.xml", b"")
        archive.getinfo("word/large.xml").file_size = 2**30
    return output.getvalue()


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.doc", lambda: OLE, "saved as .docx"),
        ("a.xlsx", lambda: OLE, "old .doc or .xls format"),
        ("a.xlsx", lambda: OLE + "EncryptedPackage".encode("utf-16-le"), "encrypted"),
        ("a.docx", lambda: blank_docx()[:900], "damaged"),
        ("a.docx", lambda: rezipped(blank_docx(), "word/document.xml", bytes.upper), "damaged"),
        ("a.docx", docx_that_declares_a_gigabyte, "unpacks to over 500 MB"),
        ("a.pdf", lambda: pdf(1, "secret"), "encrypted"),
        ("a.png", lambda: b"\x89PNG\r\n\x1a\n\0\0\0\r", "damaged"),
        ("a.ipynb", lambda: b"<<<<<<< HEAD\n{}", "line 1, column 1). Set raw=true"),
    ],
)
def test_a_file_that_cannot_be_shown_says_why(read, name, make, cause):
    result = read(name, make())
    assert (result.is_error, result.media) == (True, ())
    assert cause in result.text


def test_a_conversion_is_ended_at_its_time_limit(read, monkeypatch):
    monkeypatch.setattr(converter, "MAX_SECONDS", 0)
    assert "takes over 0 seconds" in read("a.docx", blank_docx()).text


def notebook(source):
    outputs = [
        {"output_type": "stream", "name": "stdout", "text": ["1%\r99%\n", "done\n"]},
        {"output_type": "display_data", "metadata": {"source": "x"}, "data": {"image/png": "QQ=="}},
        {"output_type": "error", "ename": "E", "evalue": "v", "traceback": ["\x1b[31mat 1\x1b[0m"]},
    ]
    cells = [
        {"cell_type": "markdown", "metadata": {}, "source": f"(data:a/b;base64,{'Q' * 200}) x"},
        {"cell_type": "code", "metadata": {}, "outputs": outputs, "source": source},
    ]
    content = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
    return json.dumps(content, indent=1, ensure_ascii=False).replace("\n", "\r\n").encode()


def test_a_notebook_shows_its_cells_and_outputs(read):
    data = notebook(['x = "é"\n', "f(x)"])
    assert lines(read("a.ipynb", data))[1:] == [
        *("[Cell 1: markdown]", "(data:a/b;base64,…) x", "[Cell 2: code]", 'x = "é"', "f(x)"),
        *("[Output of cell 2]", "99%", "done", "[Output of cell 2]", "[image/png, not shown]"),
        *("[Output of cell 2]", "E: v", "at 1"),
    ]
    assert lines(read("a.ipynb", data, raw=True)) == data.decode().splitlines()


def test_a_notebook_is_edited_as_it_was_shown_and_stays_valid(use, workspace):
    put(workspace.root, {"a.ipynb": notebook(['x = "é"\n', "f(x)"])})

    def edit(old, new):
        return use("update_file", path="a.ipynb", old_text=old, new_text=new).text

    assert "Updated" in edit('"é"\nf(', '"ü\\n"\ny = 2\ng(')
    assert "Updated" in edit('"y = 2\\n",', '"y = 3\\n",')
    assert "occurs 3 times" in edit("x", "z")
    assert "JSON broken" in edit("done", 'say "done"')
    expected = notebook(['x = "ü\\n"\n', "y = 3\n", "g(x)"])
    assert (workspace.root / "a.ipynb").read_bytes() == expected


def test_a_notebook_needs_no_metadata(read):
    book = {"nbformat": 4, "cells": [{"cell_type": "code", "source": ["plot()"]}]}
    assert lines(read("a.ipynb", json.dumps(book)))[-1] == "plot()"


def test_a_pdf_that_is_all_ascii_is_not_overwritten_with_text(use, workspace):
    put(workspace.root, {"offer.pdf": "%PDF-1.4\n1 0 obj\n<< >>\nendobj\n%%EOF\n"})
    result = use("create_file", path="offer.pdf", content="# Offer", overwrite=True)
    assert "binary document" in result.text


def test_a_document_is_not_overwritten_with_its_text(use, workspace):
    put(workspace.root, {"offer.docx": (data := saved(docx.Document().save))})
    result = use("create_file", path="offer.docx", content="# Offer", overwrite=True)
    assert "binary document" in result.text
    assert (workspace.root / "offer.docx").read_bytes() == data
