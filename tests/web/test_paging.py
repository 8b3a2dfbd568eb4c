"""Long conversations: a page of each list at first, and earlier ones on request."""

import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.web.chat import paging
from tests.support import Call, Reply
from tests.support.history import fill
from tests.support.plans import exact
from tests.web.test_cards import update

STEP = exact("a", "create_file", path="a", content="text")


def pages(chat, name):
    """The page, and then each answer to the list's button."""
    found = [chat.page()]
    while link := re.search(rf'data-earlier="([^"]+/{name}/[^"]+)"', found[-1]):
        found.append(chat.person.browser.get(link[1]).text)
    return found


@pytest.fixture
def small_pages(monkeypatch):
    monkeypatch.setattr(paging, "SIZE", 3)


@pytest.mark.parametrize("draw", [lambda chat: chat.page(), lambda chat: update(chat, 0)])
def test_a_long_conversation_takes_no_more_queries_or_bytes(owner, draw):
    costs = []
    for count in (120, 2000):
        fill((chat := owner.chat()).context, count)
        with CaptureQueriesContext(connection) as queries:
            size = len(draw(chat))
        costs.append((len(queries), size))

    (short_queries, short_size), (long_queries, long_size) = costs
    assert long_queries == short_queries
    assert long_size < short_size * 1.02


@pytest.mark.parametrize(
    ("name", "pattern", "step"),
    [
        ("messages", r"Message (\d+)\.", 1),
        ("thoughts", r"Thought (\d+)\.", 2),
        ("narration", r"Aside (\d+)\.", 2),
        ("calls", r"file-(\d+)\.py</small>", 2),
    ],
)
def test_the_pages_of_a_list_hold_each_row_once(chat, small_pages, name, pattern, step):
    fill(chat.context, 14)
    chat.context.messages.update(revision=1)  # one transaction can write many

    shown = [[int(n) for n in re.findall(pattern, html)] for html in pages(chat, name)]

    assert max(map(len, shown)) == 3
    assert [n for page in reversed(shown) for n in page] == list(range(step - 1, 14, step))


def test_sub_agents_come_in_pages(chat, model, small_pages):
    tasks = (Call("task", description=f"Job {n}", prompt=f"Look-{n}") for n in range(4))
    for n in range(4):
        model.when(f"Look-{n}", Reply("Found."))
    model.say(Reply(*tasks), Reply("Done."))
    chat.ask("Go.")

    shown = [re.findall(r'id="agent-([\w-]{36})"', html) for html in pages(chat, "agents")]

    assert list(map(len, shown)) == [3, 1]
    assert len({*shown[0], *shown[1]}) == 4


def test_a_browser_that_has_missed_more_than_a_page_starts_afresh(chat, small_pages):
    fill(chat.context, 14)

    far, near = update(chat, 2), update(chat, chat.context.revision - 3)

    for target in ("messages", "thoughts", "narration", "calls"):
        assert f'"#{target}" hx-swap="innerHTML"' in far
        assert f'"#{target}" hx-swap="beforeend"' in near


def test_an_old_plan_stays_in_view_until_it_is_decided(propose, model, small_pages):
    plan = propose(STEP)
    card = f'id="plan-{plan.id}"'
    fill(plan.chat.context, 6)
    assert card in plan.chat.page()

    model.say(Reply("Done."))
    assert plan.press("execute") == "completed"

    assert "".join(pages(plan.chat, "messages")[1:]).count(card) == 1
    assert card not in plan.chat.page()


def test_an_old_question_stays_in_view_until_it_is_answered(owner, model, small_pages):
    chat = owner.chat(autonomy="ask")
    model.say(Reply(Call("create_file", path="a", content="text")), Reply("Done."))
    chat.ask("Make it.")
    card = f'id="question-{chat.question()["id"]}"'
    fill(chat.context, 6)
    chat.context.messages.filter(text__startswith="Message").update(blocks_json="[]")
    assert card in chat.page()
    assert card in update(chat, chat.context.revision - 6)

    chat.answer("allow")

    assert "".join(pages(chat, "messages")[1:]).count(card) == 1
    assert card not in chat.page()


def test_earlier_rows_are_only_the_owners_and_only_those_that_exist(chat, stranger):
    fill(chat.context, 2)
    last = chat.context.messages.last().pk
    url = f"{chat.url}earlier/messages/{last}/"
    assert chat.person.browser.get(url).status_code == 200
    assert stranger.browser.get(url).status_code == 404
    for path in (f"other/{last}", "messages/x", f"calls/{'9' * 30}", "agents/1"):
        assert chat.person.browser.get(f"{chat.url}earlier/{path}/").status_code == 404
