"""The page of the whole change, its lines, and comments on them."""

import json
import re
from html import unescape

import pytest

from apps.web.diff_page import comments, comparison, files
from apps.workspaces.snapshots import blob_id
from tests.support import Call, Reply
from tests.support.pictures import drawn

OLD = "".join(f"value_{number} = {number}\n" for number in range(1, 201))
NEW = OLD.replace("value_100 = 100", "value_100 = 'many'")
_LINE = re.compile(
    r'class="ln (\w+ \w+)"><span class="gutter" data-line="(\d+)".*?exact">(.*?)</code>'
)


@pytest.fixture
def change(owner, model):
    """Return a function that makes a conversation whose files went from `before` to `after`."""

    def change(before, after):
        chat = owner.chat({path: as_bytes(text) for path, text in before.items()})
        model.say(Reply(Call("create_file", path="made", content="")), Reply("Made."))
        chat.ask("Begin")
        for path, text in (after | {"made": None}).items():
            (file := chat.workspace / path).parent.mkdir(parents=True, exist_ok=True)
            file.unlink() if text is None else file.write_bytes(as_bytes(text))
        return chat

    return change


def as_bytes(text):
    return text if isinstance(text, bytes) else text.encode()


def get(chat, route="", **query):
    return chat.person.browser.get(f"{chat.url}diff/{route}", query, headers={"HX-Request": "true"})


def fetch(chat, path, **query):
    """Ask for a file's lines as the page does."""
    found = re.search(f'data-path="{path}" data-old="(.*?)" data-new="(.*?)"', get(chat).text)
    return get(chat, "lines/", path=path, old=found[1], new=found[2], **query)


def lines(response, *kinds):
    """The number and HTML of each line that has one of these classes."""
    found = _LINE.findall(response.text)
    return [(int(number), html) for css, number, html in found if set(css.split()) & set(kinds)]


def numbers(response):
    return [number for number, _ in lines(response, "new")]


def holes(response, kind):
    found = re.findall(rf'class="{kind}" data-query="start=(\d+)&amp;stop=(\d+)', response.text)
    return [{"start": start, "stop": stop} for start, stop in found]


def text_of(html):
    return unescape(re.sub("<.*?>", "", html))


def comment(text="Why?", version=NEW, **fields):
    place = {"path": "a.py", "side": "new", "first": 100, "last": 100}
    return place | {"blob": blob_id(version.encode()), "text": text} | fields


def send(chat, *found, **fields):
    return chat.person.press(f"{chat.url}diff/comments/", comments=json.dumps(found), **fields)


def test_page_lists_every_kind_of_change_without_its_lines(change, monkeypatch):
    before = {"a.py": OLD, "gone": "x\n", "old": "moved\n", "run": "true\n", "data": b"\0"}
    after = {"a.py": NEW, "gone": None, "old": None, "deep/er/new": "moved\n", "data": b"\0\1"}
    chat = change(before, after | {"<b>.png": drawn("red"), "empty": ""})
    (chat.workspace / "run").chmod(0o755)

    page = get(chat).text

    for words in ("7 files changed", "Renamed from", "Deleted", "Now executable", "is empty"):
        assert words in page
    assert ">deep/er<" in page
    assert 'alt="&lt;b&gt;.png, after"' in page
    assert "A binary file has no lines" in page
    assert "Download a patch" in page
    assert "<b>" not in page
    assert "value_100" not in page
    monkeypatch.setattr(files, "MAX_FILES", 2)
    assert "first 2 files. The patch also has the other 5" in get(chat).text


def test_lines_have_colours_marked_words_and_more_context_on_request(change):
    chat = change({"a.py": OLD}, {"a.py": NEW})

    part = fetch(chat, "a.py")

    assert lines(part, "remove") == [
        (100, 'value_100 = <del><span class="number">100</span></del>')
    ]
    assert '<ins><span class="string">&#x27;many&#x27;</span></ins>' in part.text
    assert numbers(part) == [*range(97, 104)]
    above, below = holes(part, "gap")
    assert numbers(fetch(chat, "a.py", show="more", **above)) == [*range(77, 97)]
    assert numbers(fetch(chat, "a.py", show="more", **below)) == [*range(104, 124)]
    assert numbers(fetch(chat, "a.py", show="all", **below)) == [*range(104, 201)]


def test_parts_of_a_long_file_add_up_to_both_versions_whatever_happens_to_it(change, monkeypatch):
    monkeypatch.setattr(comparison, "PART_ROWS", 40)
    new = "top\n" + re.sub(r"value_\d+[05] .*\n", "", OLD).replace("7\n", "7\n+\n@@ -1 +1 @@\n")
    chat = change({"a.py": OLD}, {"a.py": new})
    file = {"path": "a.py", "old": blob_id(OLD.encode()), "new": blob_id(new.encode())}

    parts = [fetch(chat, "a.py")]
    (chat.workspace / "a.py").unlink()
    for part in parts:
        parts += (get(chat, "lines/", **file, **hole) for hole in holes(part, "part"))
        parts += (get(chat, "lines/", show="all", **file, **hole) for hole in holes(part, "gap"))

    assert max(len(numbers(part)) for part in parts) <= 40
    for side, text in (("old", OLD), ("new", new)):
        found = sorted(line for part in parts for line in lines(part, side))
        assert [(n, text_of(html)) for n, html in found] == [*enumerate(text.splitlines(), 1)]


def test_a_files_text_stays_text_and_what_is_invisible_is_shown(change):
    before = {"crlf": "a\r\n", "ends": "a\r\n", "wide": "é\n".encode("utf-16")}
    after = {"crlf": "b\r\n", "ends": "a\n", "wide": "è\n".encode("utf-16")}
    chat = change(before, after | {"new": "<script>\u202e", "long": "x" * 5010 + "\n"})

    def changed(path):
        return [text_of(html) for _, html in lines(fetch(chat, path), "add", "remove")]

    assert changed("crlf") == ["a", "b"]
    assert changed("ends") == ["aU+000D", "a"]
    assert changed("wide") == ["é", "è"]
    assert changed("new") == ["<script>U+202ENo line end"]
    assert "<script>" not in fetch(chat, "new").text
    assert changed("long") == ["x" * 5000 + "and 10 more characters"]


def test_bad_requests_for_lines_name_their_cause(change):
    chat = change({"a.py": OLD}, {"a.py": NEW, "big": "\n" * 100_001})

    refusals = {
        "100,000 lines": fetch(chat, "big"),
        "no such lines": fetch(chat, "a.py", start=500),
        "start: Ensure": fetch(chat, "a.py", start=-1),
        "show: Select": fetch(chat, "a.py", show="some"),
        "new: Enter a valid": get(chat, "lines/", path="a.py", new="HEAD"),
        "no longer on the server": get(chat, "lines/", path="a.py", new="1" * 40),
    }

    for cause, response in refusals.items():
        assert (400 <= response.status_code < 500, cause in response.text) == (True, True), cause


def test_lines_of_one_conversation_are_not_found_through_another(change, stranger):
    chat = change({"a.py": OLD}, {"a.py": NEW})
    file = {"path": "a.py", "old": blob_id(OLD.encode()), "new": blob_id(NEW.encode())}
    assert fetch(chat, "a.py").status_code == 200

    assert stranger.browser.get(f"{chat.url}diff/lines/", file).status_code == 404
    assert get(stranger.chat(), "lines/", **file).status_code == 404


def test_page_learns_that_it_is_out_of_date_and_cannot_revert_what_it_has_not_shown(change):
    chat = change({"a.py": OLD}, {"a.py": NEW, "b": "b"})
    shown = get(chat).context
    revert = f"{chat.url}diff/revert/"
    assert get(chat, "version/").json()["version"] == shown["version"]
    assert get(chat, "version/", revision=chat.context.revision).status_code == 204

    (chat.workspace / "a.py").write_text("later")

    assert get(chat, "version/").json()["version"] != shown["version"]
    refused = chat.person.browser.post(revert, {"path": "a.py", "tree": shown["tree"]})
    assert (refused.status_code, chat.file("a.py")) == (409, "later")
    assert chat.person.browser.post(revert, {"path": "b", "tree": shown["tree"]}).status_code == 204
    assert chat.file("b") is None


def test_comments_reach_the_agent_once_as_one_message_with_their_lines(change, model):
    chat = change({"a.py": OLD}, {"a.py": NEW, "b.md": "```\n"})
    get(chat)
    (chat.workspace / "b.md").write_text("later\n")
    model.say(Reply("Will do."))
    found = [
        comment("Close it.", "```\n", path="b.md", first=1, last=1),
        comment("Not a string.\nPlease."),
        comment("These were fine.", OLD, side="old", first=99),
        comment(" "),
    ]

    for _ in range(2):
        assert send(chat, *found, note="Nearly.", client_key="one").status_code == 204
    chat.settle()

    [_, message] = chat.messages(speaker="user")
    assert message["text"].split("\n\n")[1:] == [
        "Nearly.",
        "1. a.py, lines 99-100 of the old version\n"
        "```text\nvalue_99 = 99\nvalue_100 = 100\n```\nThese were fine.",
        "2. a.py, line 100\n```text\nvalue_100 = 'many'\n```\nNot a string.\nPlease.",
        "3. b.md, line 1 as I read it (the file has changed since)\n````text\n```\n````\nClose it.",
    ]
    assert "Close it." in str(model.requests[-1].body["messages"][-1])


def test_refused_comments_name_their_cause_and_send_nothing(change):
    chat = change({"a.py": OLD}, {"a.py": NEW})

    refusals = {
        "nothing to send": send(chat, comment("")),
        "side: Input should be": send(chat, comment(side="left")),
        "has no lines 100 to 900": send(chat, comment(last=900)),
        "the limit is 200.": send(chat, *[comment()] * (comments.MAX_COMMENTS + 1)),
        "the limit is 200,000": send(chat, comment("x" * 200_000)),
        "Invalid JSON": chat.person.press(f"{chat.url}diff/comments/", comments="{"),
    }

    for cause, response in refusals.items():
        assert (400 <= response.status_code < 500, cause in response.text) == (True, True), cause
    assert len(chat.messages(speaker="user")) == 1
