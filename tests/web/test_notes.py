"""Hidden narration, put back in its place."""

import pytest

from apps.contexts.models import Context, Message
from apps.web.rendering.narration import revealed
from tests.support import Call, Reply

CARD = '```json\n{"goal": "Tidy", "steps": []}\n```'


def reply(before, note, after="", text=None):
    span = [len(before), len(before + note)]
    text = before + after if text is None else text
    return Message(raw_text=before + note + after, text=text, hidden=[note], spans=[span])


@pytest.mark.parametrize(
    ("message", "html"),
    [
        (reply("One. ", "Let me.", " Two."), "<p>One. <mark>Let me.</mark> Two.</p>"),
        (reply("- One\n", "- Let me.\n"), "<li><mark>Let me.</mark></li>"),
        (reply("", "**Let me.**"), "<strong><mark>Let me.</mark></strong>"),
        (reply("", "See `a` <b>"), "<mark><code>a</code></mark><mark> &lt;b&gt;</mark>"),
        (reply("⸢One. ", "Let me."), "<p>⌜One. <mark>"),
        (reply("a\n```\n", "Let me.", text="```py\na\n```\n"), "<p><mark>Let me.</mark></p>"),
    ],
)
def test_a_note_is_marked_where_it_stood(message, html):
    assert html in revealed(message, Context())


def test_json_is_revealed_only_if_it_did_not_become_a_card():
    assert "Tidy" not in revealed(reply("One. ", "Let me.", f"\n\n{CARD}", text="One."), Context())
    assert "Tidy" in revealed(reply("One. ", "Let me.", f"\n\n{CARD}"), Context())


def test_switching_the_filter_off_reveals_older_notes(chat, owner, model):
    model.say(Reply("Let me check the config.", Call("list_dir")))
    chat.ask("Go.")
    assert "Let me check" not in chat.page().partition("</main>")[0]

    me = owner.call("PATCH", "/v1/me", {"shows_narration": True}).json()
    assert (me["shows_narration"], me["timezone"]) == (True, "UTC")
    assert "<mark>Let me check the config.</mark>" in chat.page()

    page = owner.browser.post("/accounts/", {"narration": "hide"}, follow=True).text
    assert "The filter is on" in page
    assert "Let me check" not in chat.page().partition("</main>")[0]
