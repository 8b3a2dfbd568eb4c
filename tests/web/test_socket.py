"""The socket, without a browser: who may open it, and how it mends gaps."""

import threading
from decimal import Decimal

import pytest
from django.contrib.sessions.models import Session
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from apps.contexts import live
from apps.contexts.models import Context
from apps.contexts.services import rename
from apps.runs.models import Run
from apps.runs.services import allowances
from apps.web.chat import updates
from apps.web.chat.updates import Update
from apps.web.socket import conversation, user
from apps.web.socket.draft import DraftView
from apps.web.socket.login import Login
from tests.support import Reply
from tests.support.sockets import Socket
from tests.support.waiting import eventually


@pytest.fixture
def connect(runner, chat):
    opened = []

    def connect(cookies=chat.person.browser.cookies, query="", **headers):
        opened.append(Socket(runner, cookies, f"/ws{chat.url}{query}", **headers))
        return opened[-1]

    yield connect
    for socket in opened:
        runner.run(socket.wire.disconnect(timeout=20))


def test_only_the_owner_gets_in(connect, stranger):
    assert connect().accepted
    assert not connect(stranger.browser.cookies).accepted
    assert not connect({}).accepted


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "https://elsewhere.example"},
        {"origin": "http://localhost:3000"},
        {"origin": "null"},
        {"origin": ""},
        {"origin": "http://elsewhere.example", "host": "elsewhere.example"},
    ],
)
def test_another_sites_page_is_turned_away(connect, headers):
    assert not connect(**headers).accepted


def test_a_reconnect_gets_only_what_it_missed(connect, chat, model):
    model.say(Reply("First answer."), Reply("Second answer."))
    chat.ask("One")
    cursor = chat.context.revision
    chat.ask("Two")
    html = connect(query=f"?cursor={cursor}").read_until("Second answer.")
    assert "First answer." not in html


def test_a_lost_frame_is_made_good_from_the_saved_draft(connect, chat, model, runner):
    model.say(Reply("Alpha ", fault="stall"))
    chat.send("Tell me.")
    run = eventually(lambda: Run.objects.filter(draft__text__startswith="Alpha").first())
    socket = connect()
    socket.read_until("Alpha")

    def send(offset, text, saved=False, draft=run.draft_revision):
        frame = live.Frame(type="frame", draft=draft, offset=offset, text=text, saved=saved)
        runner.run(live.send_frame(chat.id, frame))

    start = run.draft["text"]
    send(0, "Text of an earlier attempt, long since given up.", draft=1)
    send(len(start) + 5, "gamma")
    Run.objects.update(draft={"text": f"{start}beta gamma"})
    send(len(start) + 10, "", saved=True)

    html = socket.read_until("gamma")
    assert "beta gamma<" in html
    assert "earlier attempt" not in html


def test_a_burst_of_changes_is_drawn_as_one_and_the_last_is_not_lost(
    connect, chat, runner, monkeypatch
):
    monkeypatch.setattr(conversation, "REST_SECONDS", 0.5)
    socket = connect()
    socket.read_until("hx-partial")

    for number in range(1, 21):
        rename(chat.context, f"Title {number}")

    assert socket.read_until("Title 20").count('id="cursor"') < 10


def test_deleting_the_conversation_closes_the_socket(connect, chat, runner):
    socket = connect()
    chat.call("DELETE")
    assert socket.read_to_close()[1] == 4404


def test_an_update_past_the_servers_limit_arrives_in_parts(connect, chat):
    text = "😀<" * 200_000
    chat.context.messages.create(revision=1, speaker="user", text=text)
    Context.objects.update(revision=1)

    socket = connect()
    parts = [socket.read()]
    while parts[-1].startswith(user.MORE):
        parts.append(socket.read())

    assert max(len(part.encode()) for part in parts) < 2**20
    assert parts[-1].startswith(user.LAST)
    assert "😀&lt;" * 200_000 in "".join(part[1:] for part in parts)


def test_a_slow_update_holds_up_no_ping_no_agent_and_no_other_user(
    connect, chat, stranger, runner, monkeypatch
):
    may_end, since = threading.Event(), updates.since

    def slow_for_one(cursor, viewer, *args, force):
        if viewer == chat.person.user:
            may_end.wait(60)
        return since(cursor, viewer, *args, force=force)

    monkeypatch.setattr(updates, "since", slow_for_one)
    try:
        tabs = [connect() for _ in range(5)]
        runner.run(tabs[0].wire.send_to("ping"))
        assert tabs[0].read() == user.PONG

        theirs = stranger.chat()
        socket = Socket(runner, stranger.browser.cookies, f"/ws{theirs.url}")
        theirs.ask("Hello")
        socket.read_until("Done.")
        runner.run(socket.wire.disconnect(timeout=20))
    finally:
        may_end.set()
    tabs[-1].read_until('id="cursor"')


def test_a_page_without_a_socket_can_fetch_what_it_missed(chat, model, stranger):
    model.say(Reply("First answer."), Reply("Second answer."))
    chat.ask("One")
    url = f"{chat.url}update/?cursor={chat.context.revision}"
    assert chat.person.browser.get(url).status_code == 204

    chat.ask("Two")

    html = chat.person.browser.get(url).text
    assert "Second answer." in html and "First answer." not in html
    assert stranger.browser.get(url).status_code == 404


def test_an_update_shows_the_rows_of_one_moment(chat, monkeypatch):
    chat.ask("One")

    def commit_meanwhile(cursor, context):
        def start():
            context.messages.create(revision=context.revision, speaker="user", text="Too late")
            connection.close()

        writer = threading.Thread(target=start)
        writer.start()
        writer.join()
        return Update(cursor, context)

    monkeypatch.setattr(updates, "Update", commit_meanwhile)

    _, html = updates.since(0, chat.person.user, chat.context.pk, {}, force=False)

    assert "One" in html and "Too late" not in html


def test_a_redraw_takes_four_statements_with_its_login_check(chat):
    chat.ask("One")
    cursor = chat.context.revision
    chat.ask("Two")
    login = Login(chat.person.browser.cookies.output(attrs=[], header="", sep=";"))
    login.user()
    context_id = chat.context.pk

    with CaptureQueriesContext(connection) as queries:
        _, html = updates.since(cursor, login.user(), context_id, {}, force=False)

    assert "Two" in html and "Done in" in html
    assert sum(query["sql"].startswith("SELECT") for query in queries) == 4


def test_only_the_parts_that_have_changed_are_sent_again(connect, chat):
    socket = connect()
    assert "#progress" in socket.read_until('id="cursor"')

    rename(chat.context, "Ports")

    html = socket.read_until("Ports")
    assert "#heading" in html and "#progress" not in html


def test_the_months_spend_follows_a_reply(connect, chat):
    allowances.charge(chat.person.user.pk, Decimal("12.5"))

    assert "$12.50" in connect().read_until('id="cursor"')


def log_out(person):
    person.browser.logout()


def change_password(person):
    person.user.set_password("another-horse-battery")
    person.user.save()


def deactivate(person):
    person.user.is_active = False
    person.user.save()


def expire(_):
    Session.objects.update(expire_date=timezone.now())


def end_every_session(person):
    person.user.login_salt = "new"
    person.user.save()


@pytest.mark.parametrize(
    "end_login", [log_out, change_password, deactivate, expire, end_every_session]
)
def test_the_socket_ends_with_the_login(connect, chat, runner, end_login):
    socket = connect()
    socket.read_until("hx-partial")

    end_login(chat.person)
    Context.objects.update(title="Secret", revision=100)
    group = live.context_group(chat.id)
    runner.run(live.layer().group_send(group, live.reminder(group)))

    assert socket.read_to_close() == ("", 4401)


def test_a_streaming_reply_stops_at_the_first_saved_frame_after_logout(
    connect, chat, model, runner
):
    model.say(Reply("Alpha ", fault="stall"))
    chat.send("Tell me.")
    run = eventually(lambda: Run.objects.filter(draft__text__startswith="Alpha").first())
    socket = connect()
    socket.read_until("Alpha")

    log_out(chat.person)

    def send(text, saved):
        frame = live.Frame(type="frame", draft=run.draft_revision, offset=0, text=text, saved=saved)
        runner.run(live.send_frame(chat.id, frame))

    send("Alpha", saved=True)
    assert socket.read_to_close() == ("", 4401)
    send("Alpha secret", saved=False)
    assert runner.run(socket.wire.receive_nothing())


def test_a_quiet_socket_checks_its_login_before_any_text(connect, chat, runner, monkeypatch):
    monkeypatch.setattr(conversation, "TRUST_SECONDS", 0)
    socket = connect()
    socket.read_until("hx-partial")

    log_out(chat.person)
    frame = live.Frame(type="frame", draft=9, offset=0, text="Secret", saved=False)
    runner.run(live.send_frame(chat.id, frame))

    assert socket.read_to_close() == ("", 4401)


def test_a_long_code_block_is_sent_in_proportion_to_its_length():
    def sent(lines):
        view, text = DraftView(1), ["```python\n", *(f"x = {n} < 1\n" for n in range(lines))]
        frames = [view.add(view.length, line, flush=True) for line in text]
        assert str(lines - 1) in frames[-1] and "< 1" not in frames[-1]
        return sum(map(len, frames[200:]))

    assert sent(3000) < 15 * sent(500)
