"""A card draws only so much of a diff, and links to all of it."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.web.rendering import diffs
from tests.support import Call, Reply
from tests.support.plans import delegated, plan_call, shell

LINES = st.lists(st.sampled_from("abcd"), max_size=12)


def card_and_link(chat):
    html = chat.person.browser.get(chat.url).text
    card = html[html.index('<article id="question-') :].partition("</article>")[0]
    return card, re.search(r'href="([^"]+)">See the whole diff', card)


@pytest.mark.parametrize(
    ("content", "is_long"),
    [("row\n" * 900, False), ("row\n" * 12_000, True), ("r" * 300_000, True)],
    ids=["short", "many lines", "one line"],
)
def test_a_long_diff_is_whole_on_a_page_of_its_own(owner, stranger, model, content, is_long):
    chat = owner.chat({"old.txt": f"{content}<end>\u202e\n".encode()}, autonomy="ask")
    model.say(Reply(Call("delete_file", path="old.txt")))
    chat.ask("Remove it")

    card, link = card_and_link(chat)

    assert bool(link) == is_long == ("&lt;end&gt;" not in card)
    assert len(card) < 250_000
    if link:
        assert '&lt;end&gt;<mark class="unseen">U+202E' in owner.browser.get(link[1]).text
        assert stranger.browser.get(link[1]).status_code == 404


def test_the_middle_of_a_diff_too_long_to_store_can_be_read(owner, model):
    half = ("r" * 99 + "\n") * 3000
    chat = owner.chat({"old.txt": f"{half}the middle\n{half}".encode()}, autonomy="ask")
    model.say(Reply(Call("delete_file", path="old.txt")))
    chat.ask("Remove it")

    card, link = card_and_link(chat)

    stored = diffs.parse(chat.context.questions.get().diff)
    assert stored.removed < 6001 and f">-{stored.removed}<" not in card
    assert "\n-the middle\n" in owner.browser.get(link[1]).text
    (chat.workspace / "old.txt").unlink()
    assert "characters left out" in owner.browser.get(link[1]).text


@pytest.mark.parametrize(
    ("command", "last"),
    [
        ("for n in $(seq 1000 1600); do echo line$n > f$n; done", "+line1600"),
        ("seq 5000 > numbers", "+5000"),
    ],
    ids=["many files", "long file"],
)
def test_all_that_a_command_changed_can_be_read_before_it_is_allowed(propose, model, command, last):
    plan = propose(delegated("a", "execute_command", writes=["docs"]))
    model.when("Task-a", Reply(Call("execute_command", command=command)))
    plan.press("execute")

    card, link = card_and_link(plan.chat)

    browser = plan.chat.person.browser
    assert card.count("<figure") <= diffs.CARD_FILES
    assert f"{last}\n" in browser.get(link[1]).text
    assert browser.get(f"{link[1]}?patch")["Content-Disposition"].startswith("attachment")


@given(LINES, LINES)
def test_a_comparison_has_both_texts(old, new):
    lines = diffs.between("\n".join(old), "\n".join(new)).lines

    assert [line.text for line in lines if line.sign != "+"] == old
    assert [line.text for line in lines if line.sign != "-"] == new


def test_a_comparison_marks_only_what_changed():
    lines = diffs.between("a\n\nb\nc\n\nd\ne", "new\na\n\nB\nC\n\ne").lines

    assert [line.sign + line.text for line in lines] == (
        ["+new", " a", " ", "-b", "-c", "+B", "+C", " ", "-d", " e"]
    )


def test_a_very_long_comparison_is_plain_text(propose, model):
    plan = propose(shell("a", "true\n" * 2500))
    model.say(Reply(plan_call(shell("a", "true\n" * 2500 + "echo '<b>'"))))
    plan.press("refine", feedback="Say more")

    html = plan.chat.person.browser.get(f"/plans/{plan.chat.plan().id}/changes/").text

    assert "\n+    echo &#x27;&lt;b&gt;&#x27;" in html and "<tr" not in html
