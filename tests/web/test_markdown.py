import random
import re
from html import unescape
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.contexts import continued
from apps.web.rendering import highlighting, markdown
from apps.web.rendering.markdown import limits
from apps.web.rendering.markdown.parser import PARSER
from apps.web.socket.draft import DraftView

PARTIAL = r'hx-target="(.*?)" hx-swap="(\w+)">(.*?)</hx-partial>'
BLOCKS = [
    "A paragraph\nof two lines.\n",
    "# Heading\n",
    "Title\n===\n",
    "- one\n- two\n\n  more\n",
    "1. one\n\n2. two\n",
    "```python\nx = 1\n\ny = 2\n```\n",
    "    indented\n\n    code\n",
    "> quoted\n",
    "| a | b |\n|---|--:|\n| 1 | 2 |\n",
    "```md\n# Title\n\n```sh\nls\n```\n\nRun:\n```\npwd\n```\n\nDone.\n```\n",
    "$$\na\n- b\n=\nc\n$$\n",
    "- [x] done\n- [ ] \\(x^2\\) at https://example.com/a.\n",
    "שלום עולם\n",
    "On *nix, match x* in build\\_out, \\*not this\\*, *only if it is safe*.\n",
    "\n",
]


def attributes(html):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, pairs: found.extend((tag, *pair) for pair in pairs)
    parser.feed(html)
    return found


@pytest.mark.parametrize(
    "text",
    [
        '<div hx-post="/x">a</div>',
        '`<b hx-post="/x">`',
        '```"><b hx-post="/x">\n<b hx-post="/x">\n```',
        '```html\n<b hx-post="/x">\n```',
        '[a](https://example.com "\\" hx-post=\\"/x")',
        "![chart](https://example.com/pixel.png)",
        "[a](javascript:void(0)) [b](/accounts/logout/) <data:text/html,a>",
        "| a |\n|:-:|\n| b |",
        r'$$\text{<b hx-post="/x">a</b>} \text{&#60;img src=x&#62;}$$',
        r"\(\href{/accounts/logout/}{a}\) \(\style{color:red}{a}\) \(\color{red}{a}\)",
        '| a |\n|-|\n| <br hx-post="/x"> |',
    ],
)
def test_text_brings_no_attribute_that_acts_or_loads(text):
    for _, name, value in attributes(markdown.render(text)):
        assert name not in ("hx-post", "src", "style", "mathcolor")
        assert name != "href" or value.startswith(("https://example.com", "/static/icons.svg"))


def test_code_is_highlighted_and_can_be_copied():
    html = markdown.render("```python\ndef total(): ...\n```")
    assert '<span class="keyword">def</span>' in html
    assert "data-copy" in html


def shown(text):
    return unescape(re.sub("<[^>]*>", "", markdown.render(text))).strip()


def inside(tag, text):
    found = re.findall(rf"<{tag}(?: [^>]*)?>(.*?)</{tag}>", markdown.render(text), re.S)
    return [unescape(re.sub("<[^>]*>", "", html)) for html in found]


AS_WRITTEN = [
    *r"""
    billing/__init__.py __main__ __FILE__ obj.__dict__ __tests__/a.js _private snake_case_name
    *args **kwargs f(*args,**kwargs) *.py *.js src/*.ts **/*.md src/**/*.css **/dist/** test_*.py
    a*b c*d (a+b)*(c+d) x**2 y**n 2**-1 * ** COUNT(*) "*" .*foo.* *.min.* sk-****1234 ~/bin ~5
    D:\work\_out\.git C:\_tmp\ \\nas\share\_old \\printer .\_run.ps1 %TEMP%\_x logs\new\*.txt
    \d+\.\d+ ^\[a-z\]+$ \bword\b example\.com s/\(a\)/\1/ \n List<T> Map<K,V> <div> <br> a<b
    $5 $9.99 $5-$10 $HOME/$USER ${A}/${B} $(pwd) US$3 items[0] [note] m[i](x) R&D a&&b
    cart.py README.md setup.sh user@host 3.14 50% #12 C# -> => the of file 文件 größe
    """.split(),  # noqa: SIM905
]


@pytest.mark.parametrize("seed", range(5))
def test_ordinary_words_and_symbols_survive(seed):
    chance = random.Random(seed)
    for _ in range(300):
        words = chance.choices(AS_WRITTEN, k=chance.randint(1, 8))
        text = "See " + chance.choice([" ", ", ", " and "]).join(words) + " here."
        assert shown(text) == text
        assert "<a " not in markdown.render(text)


@pytest.mark.parametrize(
    "text",
    [
        r"Open C:\My Files\_new\_old now",
        r"Edit pages\_app.tsx, then dist\*.js",
        "Call f(a, **options) with a char** and __getState__",
        r"\(\phantom{unseen} a\)",
        "make all \\\nthen",
        ">= 3.11",
        r"Match \+ or \. in _key and class_name_ too",
        ">>> import this",
        "It is 5$ or 9$, and echo $$ prints what $$ holds",
        r"\(\nosuchcommand{x}\) and $$\frac{a$$",
        r"\(\def\a{\a\a}\a\)",
        "[1]: https://example.com/source",
    ],
)
def test_what_only_looks_like_markup_is_kept(text):
    assert shown(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "On *nix systems, match x* first.",
        "Put it in _posts/ and name it lambda_.",
        "Use *foo for a suffix and foo* for a prefix.",
        "Copy *src into the buffer held by dst* first.",
        "Assign *node to a void* here.",
        "Try *-dev or lib*.",
        "Rename _tmp to type_, then run it again.",
        "_meta holds options, and so does Meta_.",
        "It reads _NEXT or VITE_ first.",
        "Names like __secret are mangled, unlike value__.",
        "Pass **opts and get a void** back.",
        "Merge with {**a, **b} into an int** table.",
        'Run find . -name "*cache*" now.',
        "把它放在 _posts 里，命名为 lambda_ 即可。",
    ],
)
def test_markers_of_unrelated_names_do_not_pair_up(text):
    assert shown(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "It is *safe to retry* now.",
        "It is *the same object, not a copy*.",
        "It is *shared between several worker threads*.",
        "This *deletes the whole table for good*, so take care.",
        "It is _not at all safe_ here.",
        "Read _Pride and Prejudice_ first.",
        "Go to *Settings > Privacy > Cookies* next.",
        "*Sources: Smith, Jones and others*",
        "Your order (*shipped Monday, due Friday*) is on its way.",
        "Это *очень важно, и это надо помнить* всегда.",
    ],
)
def test_a_phrase_is_emphasised(text):
    assert inside("em", text) == [re.split("[*_]", text)[1]]


def test_a_starred_name_may_stand_in_emphasis():
    assert inside("em", "*Only on *nix systems* does it work.") == ["Only on *nix systems"]
    assert inside("strong", "The **args list** and **self**") == ["args list", "self"]


@pytest.mark.parametrize(
    "code",
    r"""
    build\_out src\*.py bin\* assets\*.* src\**\*.cs site\_layouts\_base.html pkg\__pycache__
    app\[id] nas\$admin docs\~$a.docx notes\#old mods\!old $HOME\_cache 文档\_old "dir\\a.txt"
    \"hi\" 'a\|b' \[(.*)\] &amp; &lt;
    """.split(),  # noqa: SIM905
)
def test_what_could_be_a_path_or_code_is_not_unescaped(code):
    assert shown(f"Use {code} here") == f"Use {code} here"
    assert inside("strong", f"**Use {code} here**") == [f"Use {code} here"]


def test_an_escape_that_the_text_is_about_is_kept():
    text = r"In a regex, write \* for a star and \$ for a dollar."
    assert shown(text) == text


@pytest.mark.parametrize(
    "text",
    [
        r"snake\_case, MAX\_RETRIES, order\_id, src/foo\_bar.py and \_\_init\_\_.py",
        r"This is \*not emphasis\*, \*\*nor is this\*\*, \_nor this\_.",
        r"2 \* 3, a\*b, C\#, US\$5 and items\[0\]",
        r"这是\*不是强调\*的",
    ],
)
def test_a_real_escape_loses_its_backslash(text):
    assert shown(text) == text.replace("\\", "")


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("*a* _b_ **c** __d e__ ~~f~~", "<em>a</em> <em>b</em> <strong>c</strong> <strong>d e"),
        ("**the n**2 case**", "<strong>the n**2 case</strong>"),
        (r"Set \[a=b\] now", "Set [a=b] now"),
        ("*read*/*write*", "<em>read</em>/<em>write</em>"),
        ("***a***", "<em><strong>a</strong></em>"),
        ("**a *b***", "<strong>a <em>b</em></strong>"),
        ("***a** b*", "<em><strong>a</strong> b</em>"),
        ("(*a*), *b*. ~~c~~", "(<em>a</em>), <em>b</em>. <s>c</s>"),
        ("**Note:**text **A**/**B**", "<strong>Note:</strong>text <strong>A</strong>/<strong>B"),
        ("**.env** **src/** **API**s", "<strong>.env</strong> <strong>src/</strong> <strong>API"),
        ("**Pass *args** and **__init__.py**", "*args</strong> and <strong>__init__.py</strong>"),
        ("**`a`** *[b](https://example.com)*", "<strong><code>a</code></strong> <em><a "),
        (
            "これは**「重要」**です。**注意：**先に",
            "<strong>「重要」</strong>です。<strong>注意：<",
        ),
        (r"**C:\out\**", r"<strong>C:\out\</strong>"),
        (r"\*a\* b\_c \# \[d\] \$5 \`e\`", "*a* b_c # [d] $5 `e`"),
        (r"1\. a", "<p>1. a"),
        ("1. a\n5. b", '<li value="5">b'),
        ("- [x] a", 'checked="checked"'),
        ("[a][1]\n\n[1]: https://example.com", 'target="_blank">a</a>'),
        ("main.py נבדק ועובד", '<p dir="rtl">'),
        ("- مرحبا بكم", '<ul dir="rtl">'),
        ("The word שלום means peace", '<p dir="ltr">'),
        ("".join(f"{'  ' * n}- level{n}\n" for n in range(15)), "<li>level14"),
    ],
)
def test_real_markup_works(text, html):
    assert html in markdown.render(text)


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("See https://example.com/a_b_/__init__.py.", "https://example.com/a_b_/__init__.py"),
        ("(https://example.com/A_(b)), then", "https://example.com/A_(b)"),
        ("见https://example.com/a。然后", "https://example.com/a"),
        ("见（https://example.com/a）和", "https://example.com/a"),
        ("打开https://example.com/a查看", "https://example.com/a"),
        ("**http://localhost:8000/?a=1&b=%20**", "http://localhost:8000/?a=1&b=%20"),
        ("At www.example.com!", "www.example.com"),
        ("[https://example.com](https://example.com)", "https://example.com"),
    ],
)
def test_a_bare_address_is_a_link_without_the_punctuation_around_it(text, address):
    assert inside("a", text) == [address]


@pytest.mark.parametrize(
    ("row", "cells"),
    [
        ("| `str | bytes` | text |", ["str | bytes", "text"]),
        (r"| `a \| b` | c \| d |", ["a | b", "c | d"]),
        ("| a | b | c |", ["a", "b", "c"]),
        ("| ` | ` |", ["`", "`"]),
        ("| $|x|$ | size |", ["|x|", "size"]),
        ("| $5 | $9 |", ["$5", "$9"]),
        ("| a<br/>b | `<br>` |", ["a\nb", "<br>"]),
        ("| | b |", ["", "b"]),
    ],
)
def test_a_row_keeps_all_its_cells(row, cells):
    assert inside("td", f"| One | Two |\n|---|---|\n{row}") == cells


@pytest.mark.parametrize(
    "code", ["Intro\n```js\nrun()\n```\nEnd", "Run this:\n\n```\nls\n```\n\nEnd", "Plain"]
)
def test_a_fence_may_hold_others(code):
    assert inside("pre", f"```md\n{code}\n```\n\nAfter\n\n```\nx\n```") == [code, "x"]


def test_an_inner_fence_that_never_closes_does_not_swallow_the_rest():
    assert inside("pre", "```text\n```js\n```\n\nAfter") == ["```js"]


@pytest.mark.parametrize(
    ("text", "formulas"),
    [
        (r"Let $x$ be \(\alpha < 5%\), for $5 or $9.", ["x", "α<5%"]),
        ("So\n\\[\na\n+ b\n\\]\nand $$c^2$$", ["a+b", "c2"]),
        ("$$\\begin{aligned} a &= 1 \\\\\nb &= 2 \\end{aligned}$$", ["a=1b=2"]),
        (r"设$n$为\(\text{<b>}\)", ["n", "<b>"]),
    ],
)
def test_formulas_are_typeset(text, formulas):
    assert inside("math", text) == formulas


@pytest.mark.parametrize("tex", [r"a=1 \\ b=2", r"\begin{gather} a=1 \\ b=2 \end{gather}"])
def test_each_line_of_a_formula_is_a_row(tex):
    assert inside("mtr", f"$${tex}$$") == ["a=1", "b=2"]


def test_a_login_in_an_address_is_not_taken_for_its_host():
    assert inside("a", "Clone https://ann:secret@example.com/shop.git") == []


def test_a_very_long_line_of_tildes_stays_in_its_block():
    line = "~" * 300_000 + "`"
    assert inside("pre", f"```\n{line}\n```") == [line]
    assert continued.open_fence(f"```\n{line}") == "```\n"


def test_missing_cells_cost_nothing():
    text = "|h" * 200 + "\n" + "|-" * 200 + "\n" + "|cell\n" * 200
    assert len(inside("td", text)) == 400


@pytest.mark.parametrize(
    "text",
    [
        "[" * 3000,
        "> " * 100 + "<deep>",
        f"[a]: https://example.com/{'a' * 3000}\n\n" + "[a] " * 1000,
        "a" * (limits.MAX_CHARACTERS + 1),
    ],
    ids=["brackets", "quotations", "references", "length"],
)
def test_past_a_limit_all_the_text_is_shown_plain(text):
    note, plain = inside("p", text)
    assert "plain text" in note
    assert plain == text


def test_code_is_not_coloured_once_the_allowance_is_spent():
    allowance = highlighting.Allowance()
    allowance.characters = 10
    assert "keyword" in highlighting.highlight("if a<b:", "python", allowance)
    assert highlighting.highlight("if a<b:", "python", allowance) == "if a&lt;b:"


def test_a_lexer_that_is_stuck_is_interrupted_and_serves_the_next_block():
    allowance, code = highlighting.Allowance(), "x" + (" " * 900 + "\n") * 20
    allowance.seconds = 0.01
    assert highlighting.highlight(code, "c", allowance) == code
    assert "keyword" in highlighting.highlight("return 1;", "c")


def test_a_huge_block_is_not_drawn_again_at_each_save():
    view, line = DraftView(1), "- an item of the list\n"
    sent = sum(len(view.add(view.length, line * 20, flush=True)) for _ in range(200))
    assert sent < 25 * view.length


def states(chunks):
    """Apply a draft's frames as the page does. After each, yield its HTML and the frame."""
    view, done, tail = DraftView(1), "", ""
    for index, chunk in enumerate(chunks, 1):
        frame = view.add(view.length, chunk, flush=index == len(chunks))
        for target, swap, html in re.findall(PARTIAL, frame, re.S):
            if target == "#draft-done":
                done += html
            elif swap == "innerMorph":
                tail = html
            else:
                closers = r"</code></pre>.*" if "pre" in target else r"(</\w+>\n){%d}"
                end = re.search(closers.replace("%d", str(target.count(">"))) + r"\Z", tail, re.S)
                tail = tail[: end.start()] + html + end[0]
        yield done + tail, frame


def drawn(chunks):
    """Return the page's HTML at the end, and how much was sent."""
    every = list(states(chunks))
    return every[-1][0] if every else "", sum(len(frame) for _, frame in every)


def pieces(text, size):
    return [text[i : i + size] for i in range(0, len(text), size)]


@given(st.lists(st.sampled_from(BLOCKS), max_size=6), st.integers(1, 30))
def test_a_draft_drawn_in_pieces_equals_the_whole(blocks, size):
    text = "\n".join(blocks)
    assert drawn(pieces(text, size))[0] == markdown.render(text)


@pytest.mark.parametrize("unit", ["A sentence.\n\n", "word ", "- item\n"])
def test_the_html_sent_grows_in_step_with_the_answer(unit):
    _, short = drawn(pieces(unit * (5_000 // len(unit)), 100))
    _, long = drawn(pieces(unit * (25_000 // len(unit)), 100))
    assert long < 8 * short


WORDS = [
    *[
        "word ",
        " ",
        " ",
        "1",
        ".",
        ")",
        "(",
        "-",
        "- ",
        "1. ",
        "> ",
        "#",
        "=",
        ":",
        "/",
        "//",
        "www",
        ".com",
        "https",
        "@",
        ";",
        ",",
        "!",
        "'",
        '"',
        ">",
        "<",
        "&",
        "amp",
        "x",
    ],
    *[
        "*",
        "**",
        "_",
        "~~",
        "`",
        "$",
        "\\",
        "[",
        "]",
        "](https://a.example",
        "[x] ",
        "|",
        "\n",
        "\n",
    ],
    *[
        "\n  ",
        "\xa0",
        "\t",
        "注意。",
        "שלום",
        "escape",
        " and then some more words",
        " plain text here",
    ],
]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(WORDS), max_size=25))
def test_appended_text_shows_what_drawing_it_all_again_would(chunks):
    text = ""
    for chunk, (html, frame) in zip(chunks, states(chunks), strict=True):
        text += chunk
        if ":last-child" in frame:
            assert html == markdown.render(text)


@pytest.mark.parametrize("start", ["", "A **bold** start, and ", "1. one\n   - `two` and ", "> "])
def test_plain_words_are_sent_as_they_are(start):
    chunks = [f"{start}the first words", ' of a "well-known"', " story (1 > 0): ", "the end."]

    every = list(states(chunks))

    assert every[-1][0] == markdown.render("".join(chunks))
    assert not any("first" in frame for _, frame in every[1:])


PROSE = ["word", "é", "注意", "12", "1.", " ", "  ", "\xa0", "\n", "\n\n", "-", "#", "=", '">', ":"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PROSE), max_size=12).map(lambda words: "A" + "".join(words)))
def test_plain_prose_is_shown_as_the_parser_would(text):
    assert markdown.render(text) == PARSER.render(text, limits.allowance(text))
