"""Markdown as models write it, while it streams and after a reload."""

from playwright.sync_api import expect

from tests.support import Reply
from tests.support.waiting import eventually

from .pages import button
from .probes import Recording, Unhurried, barriers, markup

SYMBOLS = (
    r"Edit pay/__init__.py, *.py and *.js in D:\app\_out\.tmp: w*h + x*y, List<T>, $5 or $9."
    r" On *nix, match x* in build\_out."
)
FIRST = rf"""{SYMBOLS}

**注意：**先备份，见https://example.com/docs。 *Really*, cart.py is ~~not~~ ready.

main.py נבדק, והכול עובד.

- [x] Measured \(a^2 + b^2\) and $\mathbb{{R}}^n$
- [ ] Proved

$$
\begin{{aligned}} s &= \sum_{{i=1}}^n \frac{{x_i}}{{2}} \\
t &= \begin{{pmatrix}} 1 & 0 \\ 0 & 1 \end{{pmatrix}} \end{{aligned}}
$$

```markdown
# Use
```sh
make
```
```

| Type | Note |
|---|---|
| `str | None` | one<br>two |
| lis"""
SECOND = "t | many | extra |\n\n```python\ndef tot"
THIRD = "al():\n    return 1\n```\n\n" + "and so on " * 1500


def assert_rendered(reply):
    expect(reply.locator("pre")).to_have_text(["# Use ```sh make ```", "def total(): return 1"])
    expect(reply.locator("p").first).to_have_text(SYMBOLS)
    expect(reply.locator("strong")).to_have_text("注意：")
    expect(reply.get_by_role("link")).to_have_text("https://example.com/docs")
    expect(reply.get_by_text("נבדק")).to_have_css("direction", "rtl")
    expect(reply.get_by_role("checkbox", checked=True)).to_have_count(1)
    expect(reply.locator("math")).to_have_count(3)
    expect(reply.locator("td")).to_have_text(["str | None", "one two", "list", "many", "extra"])


def test_a_reply_cut_off_twice_is_one_rendered_message(conversation, model):
    page, last = conversation.page, Unhurried(THIRD, delta_size=4)
    model.say(Reply(FIRST, stop="max_tokens"), Reply(SECOND, stop="max_tokens"), last)
    conversation.send("Write it")

    for _ in ("live", "reloaded"):
        assert_rendered(conversation.draft)
        expect(conversation.messages.filter(visible=True)).to_have_text(["Write it"])
        page.reload()
    assert_rendered(conversation.draft)
    last.finish()
    expect(conversation.stop).to_be_hidden()
    expect(conversation.messages).to_have_count(2)
    assert_rendered(conversation.messages.last)
    live = markup(page)

    page.reload()

    assert_rendered(conversation.messages.last)
    assert markup(page) == live
    assert barriers(page) == []
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    labels = Recording(conversation.messages.last)
    button(conversation.messages.last, "Copy").last.click()
    eventually(lambda: any("Copied" in text for text in labels.states()), "the label to change")
    assert page.evaluate("navigator.clipboard.readText()") == "def total():\n    return 1"
