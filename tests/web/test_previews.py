"""Pictures and links in replies, and what Files shows of a file."""

import re
from base64 import b64decode
from html import unescape
from io import BytesIO
from uuid import uuid4

import pytest
from PIL import Image

from apps.documents import tables
from apps.web.rendering import markdown
from apps.web.socket.draft import DraftView
from tests.support import Call, Reply
from tests.support.pictures import drawn

PLACE = markdown.Place(uuid4())
RED, BLUE = drawn("red"), drawn("blue")


def addresses(html, attribute):
    return [
        unescape(url)
        for url in re.findall(rf'{attribute}="(/contexts/[^"]*/files/\w+/\?[^"]*)', html)
    ]


def view(chat, path, **query):
    url, headers = f"{chat.url}files/view/", {"HX-Request": "true"}
    return chat.person.browser.get(url, {"path": path, **query}, headers=headers).text


def test_picture_shows_however_its_path_is_written(owner, model):
    chat = owner.chat({"out/my chart (1).png": RED})
    name, quoted = "out/my chart (1).png", "out/my%20chart%20%281%29.png"
    roots = ["", "./", "/", "/sandbox/workspace/", f"{chat.workspace}/", "/workspace/", "sandbox:"]
    roots += ["file:///sandbox/workspace/", "sandbox:/mnt/data/", "out/../"]
    written = [root + name for root in roots] + [f"<{name}>", f'{name} "Title"', f"{quoted}?raw=1"]
    model.say(Reply("\n\n".join(f"![]({each})" for each in written)))
    chat.ask("Show it")

    found = [owner.browser.get(url) for url in addresses(chat.page(), "src")]

    assert [(r.content, r["Content-Type"]) for r in found] == [(RED, "image/png")] * len(written)


@pytest.mark.parametrize(
    ("written", "query"),
    [
        ("[`a`](src/a.py:12)", "path=src%2Fa.py&lines=12"),
        ("[a](a.py:12:5)", "path=a.py&lines=12"),
        ("[a](./a.py#L12-L20)", "path=a.py&lines=12-20"),
        ("[a](README.md#usage)", "path=README.md"),
        ("见[a](Makefile)", "path=Makefile"),
        ("[docs](docs)", "path=docs"),
        ("![a](50% #1.pdf)", "path=50%25+%231.pdf"),
    ],
)
def test_link_names_its_file_and_lines(written, query):
    html = markdown.render(written, PLACE)
    assert [url.partition("?")[2] for url in addresses(html, "href")] == [query]
    assert "<img" not in html


@pytest.mark.parametrize(
    "written",
    [
        "![a](https://example.com/a.png) ![a](//example.com/a.png) ![a](data:image/png;base64,AA)",
        "[![a](https://example.com/a.svg)](https://example.com)",
        "![a](www.example.com/a.png)",
        "handlers[name](event.data) m[i][j](a/b) [note](see below) [top](#top) `![](a.png)`",
        "[a](javascript:a.b) [a](localhost:8000/a.html)",
    ],
)
def test_nothing_else_is_loaded_or_taken_for_a_file(written):
    html = markdown.render(written, PLACE)
    assert ("<img" in html, "/contexts/" in html, html.count("<a ") > 1) == (False, False, False)


def test_picture_shows_while_the_reply_streams():
    view, text = DraftView(7, PLACE.context_id), "See ![a](my chart.png) here"
    frames = [view.add(index, character, flush=False) for index, character in enumerate(text)]
    assert {url.partition("?")[2] for url in addresses("".join(frames), "src")} == {
        "path=my+chart.png&revision=7"
    }


def test_reply_keeps_a_picture_that_was_replaced_and_changes_shows_both(owner, model):
    chat = owner.chat({"chart.png": RED, "blue.png": BLUE}, autonomy="auto")
    replace = Call("execute_command", command="cp blue.png chart.png")
    model.say(Reply("![](chart.png)"), Reply(replace), Reply("Now ![](chart.png)"))
    chat.ask("Show it", attachments=["chart.png"])
    chat.ask("Make it blue")

    def pictures(html):
        return [owner.browser.get(url).content for url in addresses(html, "src")]

    assert pictures(chat.page()) == [RED, RED, BLUE]
    assert pictures(owner.browser.get(f"{chat.url}changes/").text) == [RED, BLUE]
    assert "![](chart.png)" in str(model.requests[0].body["messages"])
    chat.call("PUT", "/files/chart.png", RED)
    assert pictures(chat.page()) == [RED, RED, BLUE]
    owner.press(f"{chat.url}files/delete/?path=chart.png")
    assert pictures(chat.page()) == [RED, RED, BLUE]


def test_picture_that_cannot_be_shown_says_why(owner, tmp_path):
    chat = owner.chat({"page.png": b"<script>alert(1)</script>"})
    (tmp_path / "secret.png").write_bytes(RED)
    (chat.workspace / "out.png").symlink_to(tmp_path / "secret.png")
    (chat.workspace / "huge.png").write_bytes(RED + bytes(25 * 2**20))
    causes = {"<b>.png": "exist", "page.png": "damaged", "huge.png": "25", "out.png": "outside"}

    for path, cause in (causes | {str(tmp_path / "secret.png"): "outside"}).items():
        response = owner.browser.get(f"{chat.url}files/picture/", {"path": path})
        assert (response.status_code >= 400, response["Content-Type"]) == (True, "image/svg+xml")
        assert (cause in response.text, "<b>" in response.text) == (True, False)


@pytest.mark.parametrize("kind", ["jpeg", "gif", "webp", "avif", "bmp", "ico"])
def test_picture_is_typed_by_its_content(owner, kind):
    chat = owner.chat({"a.png": drawn("red", kind)})
    response = owner.browser.get(f"{chat.url}files/picture/", {"path": "a.png"})
    assert re.fullmatch(f"image/.*{kind}.*", response["Content-Type"])


def test_svg_never_opens_as_a_page(owner):
    chat = owner.chat({"a.svg": b'<svg xmlns="http://www.w3.org/2000/svg"><script/></svg>'})
    response = owner.browser.get(f"{chat.url}files/picture/", {"path": "a.svg"})
    assert response["Content-Disposition"].startswith("attachment")
    assert response["Content-Security-Policy"].startswith("sandbox; default-src 'none';")


def test_named_line_is_marked_even_far_down(owner):
    chat = owner.chat({"a.md": "".join(f"line {n}\n" for n in range(1, 9000)).encode()})
    assert re.findall("<mark[^>]*>(.*?)</mark>", view(chat, "a.md", lines="8000-8001")) == [
        "line 8000",
        "line 8001",
    ]


def test_markdown_finds_pictures_from_its_own_folder(owner):
    text = b"# Title\n\nOne\nline ![](../a.png) <script>"
    chat = owner.chat({"docs/a.md": text, "a.png": RED})

    html = view(chat, "docs/a.md")

    assert ("Title</h2>" in html, "<br" in html, "<script>" in html) == (True, False, False)
    assert [owner.browser.get(url).content for url in addresses(html, "src")] == [RED]


def test_pdf_is_shown_as_pictures_of_its_pages(owner):
    chat = owner.chat({"a.pdf": drawn("blue", "pdf"), "bad.pdf": b"%PDF-1.7 no"})

    (url,) = re.findall(r'src="([^"]*)"', view(chat, "a.pdf"))
    page = Image.open(BytesIO(owner.browser.get(unescape(url)).content))

    assert page.getpixel((500, 500)) == pytest.approx((0, 0, 255), abs=5)
    assert "it is damaged" in view(chat, "bad.pdf")


def test_html_takes_its_styles_along_but_nothing_from_outside(owner, tmp_path):
    page = b'<link rel=stylesheet href=css/a.css><body class=x onload=a()><img src="out.png">'
    chat = owner.chat({"a.html": page, "css/a.css": b'@import "a.css"; p { color: red }'})
    (tmp_path / "secret.png").write_bytes(RED)
    (chat.workspace / "out.png").symlink_to(tmp_path / "secret.png")

    html = owner.browser.get(f"{chat.url}files/html/", {"path": "a.html"}).text

    assert html.endswith('<body class="x"><img src="data:,">')
    for _ in range(2):
        html = b64decode(re.search(r"base64,([^\"]*)", html)[1]).decode()
    assert "color: red" in html


@pytest.mark.parametrize(
    "text",
    [
        'Item,Price\n"Tea, green","1,5"\n',
        "Item;Price\nTea, green;1,5\n",
        "sep=|\nItem|Price\nTea, green|1,5",
        "Prices, in euros\t\t\n\nItem\tPrice\t\n\t\t\nTea, green\t1,5\t\n",
        'Item, Price\n"Tea, green", "1,5"\n',
    ],
)
def test_csv_is_read_as_people_save_it(text):
    table = tables.read(text)
    assert (table.header, table.rows) == (["Item", "Price"], [["Tea, green", "1,5"]])


def test_large_csv_is_cut_and_a_broken_one_is_shown_as_text(owner):
    large = ("<b>," * 60 + "\r\n") * 600
    chat = owner.chat({"a.csv": large.encode("utf-16"), "b.csv": b'a,b\n"' + b"x\n" * 70_000})

    html = view(chat, "a.csv")

    assert (html.count("<td>&lt;b&gt;"), "500 rows and 50 columns" in html) == (500 * 50, True)
    assert "never closed" in view(chat, "b.csv")
