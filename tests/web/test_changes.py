"""The Changes tab, and what cards say of scope, checks and undo, without a browser."""

import re
from html import unescape

import pytest
from django.utils.html import strip_tags

from apps.web import changes_tab
from apps.web.rendering import diffs
from apps.web.views import changes
from tests.support import Call, Reply
from tests.support.plans import delegated, exact, plan_call


def words(html):
    return " ".join(unescape(strip_tags(html)).split())


def tab(chat, query=""):
    return chat.person.browser.get(f"{chat.url}changes/{query}").text


def links(html, attribute):
    return [unescape(url) for url in re.findall(rf'{attribute}="([^"]+)"', html)]


def make(chat, model, *paths):
    calls = (Call("create_file", path=path, content=f"In {path}\n") for path in paths)
    model.say(Reply(*calls), Reply("Done."))
    chat.ask(f"Make {paths[0]}")


def test_turns_come_newest_first_and_what_is_folded_can_be_fetched(chat, model, monkeypatch):
    monkeypatch.setattr(changes, "PAGE_SIZE", 2)
    for name, limit in {"OPEN_GROUPS": 1, "OPEN_FILES": 1, "MAX_FILES": 2}.items():
        monkeypatch.setattr(changes_tab, name, limit)
    for paths in (["first"], ["second"], ["<b>.py", "x & y", "z"]):
        make(chat, model, *paths)

    html = tab(chat)
    file, work = (url for url in links(html, "hx-get") if "version=" in url)

    assert "5 files changed" in words(html)
    assert re.findall(r"In \S+", words(html)) == ["In <b>.py"]
    assert "And 1 more" in html
    assert "In x & y" in words(chat.person.browser.get(file).text)
    assert "In second" in words(chat.person.browser.get(work).text)
    assert "In first" in words(tab(chat, "?page=2"))
    assert chat.person.browser.get(f"{work}&path=first").status_code == 404


def test_a_plans_turn_is_titled_by_the_request_and_not_by_an_answer(chat, model):
    step = exact("write", "create_file", path="a", content="a")
    ask = Call("ask_user", question="Who pays?", context="Two cents are left.", severity="major")
    model.say(Reply(ask), Reply(plan_call(step)), Reply("Done."))
    chat.ask("Plan a fix.")
    chat.answer("Spread them out")
    chat.plan().press("execute")

    assert [turn.request for turn in changes_tab.of(chat.context)] == ["Plan a fix."]


def test_only_the_owner_sees_or_undoes_and_only_what_is_named(chat, model, stranger):
    make(chat, model, "a")
    (undo,) = links(tab(chat), "hx-post")
    url, other = f"{chat.url}changes/", chat.person.chat()
    change = chat.context.runs.get().changes.get()

    refused = [stranger.browser.get(url + end) for end in ("", "count/", f"{change.pk}/")]
    refused += [stranger.press(undo), chat.person.press(undo.replace(chat.id, other.id))]
    refused += [chat.person.press(f"{url}undo/?{q}") for q in ("", "turn=x", f"step={10**30}")]

    assert {response.status_code for response in refused} == {404}
    assert chat.file("a")
    assert [chat.person.press(undo).status_code for _ in range(2)] == [204, 409]
    assert chat.file("a") is None


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (delegated("a", "execute_command"), "May change any file May run any command"),
        (delegated("a", "read_file"), "May change no file May run no command"),
        (delegated("a", "execute_command", writes=[], commands=["ls"]), "no file May run ls"),
    ],
)
def test_card_says_what_a_step_may_do(propose, step, expected):
    assert expected in words(propose(step).chat.page())


@pytest.mark.parametrize(
    ("globs", "expected"),
    [
        (["a", "b"], "Steps 1 and 2 can run side by side 1"),
        (["a", "*"], "so they run one after the other"),
        (["a", "b", "a"], "but 1 and 3 take turns"),
    ],
)
def test_card_says_which_steps_take_turns(propose, globs, expected):
    steps = (delegated(str(n), "create_file", writes=[glob]) for n, glob in enumerate(globs))

    assert expected in words(propose(*steps).chat.page())


def test_external_effects_are_marked_before_approval(propose, administrator, model):
    steps = (
        exact("a", "execute_command", command="true"),
        exact("b", "execute_command", command="true", network=True),
        delegated("c", "fetch_calendar_events"),
        delegated("d", "create_calendar_event"),
    )
    shown = propose(*steps, by=administrator).chat.page().split('<div class="step">')[1:]
    assert ["Can’t be undone" in step for step in shown] == [False, True, False, True]

    chat = administrator.chat()
    model.say(Reply(Call("execute_command", command="true", network=True)))
    chat.ask("Go")
    assert "Can’t be undone" in chat.page()


def test_strays_a_failed_check_and_an_afterthought_are_on_the_cards(propose, model):
    command = Call("execute_command", command="echo one > x; echo two > y")
    model.when("Task-a", Reply(command), *(Reply("Done.") for _ in range(3)))
    plan = propose(delegated("a", "execute_command", writes=["a"], check="echo Nope; exit 3"))
    chat = plan.chat
    plan.press("execute")
    shown = words(chat.page())
    assert "Outside the plan’s scope" in shown
    assert re.search(r"x \+1 .*one y \+1 .*two .*Deny leaves them out", shown)

    model.say(Reply(Call("create_file", path="late", content="text")), Reply("Done."))
    chat.answer("deny")
    assert "After the plan’s last step" in chat.page()
    chat.answer("deny")

    shown = words(chat.page())
    assert re.search(r"Check failed echo Nope; exit 3 Exit code 3 .*on try 3 .*Nope", shown)
    assert "left out: x" in shown
    assert "Afterwards create_file late: denied." in shown
    assert "went as planned" not in shown


def test_a_files_lines_do_not_pass_for_another_file():
    first = "--- a/x\n+++ b/x\n@@ -1 +1 @@\n--- a/fake\n+++ b/fake\n"
    rest = "--- a/old\n+++ b/new\n--- a/gone\n+++ /dev/null\n@@ -1 +0,0 @@\n-text\n"

    found = [(diff.path, diff.added, diff.removed) for diff in diffs.parse_files(first + rest)]

    assert found == [("x", 1, 1), ("old → new", 0, 0), ("gone", 0, 1)]


def test_colours_hide_no_character_and_follow_each_side():
    rows = diffs.parse('@@ -1,2 +1,2 @@\n-"""\n+x = "<b>\u202e"\r\n pass\n', "a.py").rows

    assert "&lt;b&gt;" in rows
    assert re.findall(r"U\+\w+", rows) == ["U+202E", "U+000D"]
    assert '<span class="keyword">pass</span>' in rows


def test_line_ends_are_marked_only_where_they_differ():
    same = diffs.parse("@@ -1 +1,2 @@\n-a\r\n+b\r\n+c\n\\ No newline at end of file\n").rows
    assert "U+000D" not in same and "CRLF" in same
    assert "U+000D" in diffs.parse("@@ -1 +1 @@\n-a\r\n+a\n").rows
