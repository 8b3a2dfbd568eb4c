"""A run, as it reaches the page."""

import pytest
from playwright.sync_api import expect

from tests.support import Call, HttpError, Reply
from tests.support.sandboxes import is_locked
from tests.support.waiting import eventually

from .pages import Conversation, button, log_in
from .probes import Recording, Unhurried, markup

# Ten paragraphs of numbered words, so that a lost or doubled piece shows.
STORY = "\n\n".join(" ".join(f"w{p}x{w}" for w in range(12)) for p in range(10))
STORY += "\n\n" + "and so on " * 1500
FLAT_STORY = " ".join(STORY.split())
BELOW = "(box) => box.scrollHeight - box.scrollTop - box.clientHeight"


@pytest.fixture
def story(model):
    reply = Unhurried(STORY)
    model.say(reply)
    yield reply
    reply.finish()


def wait_for_more(conversation):
    length = len(conversation.draft.text_content())
    eventually(lambda: len(conversation.draft.text_content()) > length + 20, "more text")


def assert_told_once(conversation, story, drafts):
    wait_for_more(conversation)
    story.finish()
    expect(conversation.messages).to_have_text(["Tell me", FLAT_STORY])
    expect(conversation.draft).to_have_text("")
    assert any(drafts.states())
    assert [state for state in drafts.states() if not FLAT_STORY.startswith(state)] == []


def test_text_appears_before_the_answer_ends(conversation, model, story):
    drafts = Recording(conversation.draft)

    conversation.send("Tell me")

    expect(conversation.draft).to_contain_text("w1x3")
    assert model.requests[0].finished_at is None
    assert_told_once(conversation, story, drafts)


def test_a_draft_keeps_its_spaces_and_formatting_as_words_are_appended(conversation, model):
    text = "Steps:\n\n1. **Open** the file\n   - find `port` in it, and " + "look at it " * 500
    model.say(reply := Unhurried(text, delta_size=4))

    conversation.send("Tell me")

    item = conversation.draft.locator("ol ul > li")
    expect(item).to_contain_text("find port in it, and look at it look at it look at it")
    expect(conversation.draft.locator("strong, code")).to_have_text(["Open", "port"])
    reply.finish()


def test_narration_never_flashes_up_and_is_revealed_in_place(conversation, model):
    text = "The port is wrong. Let me check the config."
    model.say(Reply(text, Call("list_dir"), delta_size=2, pace=0.02), Reply("It is 80."))
    thread = Recording(conversation.thread)

    conversation.ask("Which port?")

    expect(conversation.messages).to_have_text(["Which port?", "The port is wrong.", "It is 80."])
    assert [state for state in thread.states() if "wrong. L" in state or "Let" in state] == []
    conversation.activity.get_by_text("Hidden narration").click()
    expect(conversation.activity.get_by_text("Let me check the config.")).to_be_visible()
    conversation.thread.locator("summary", has_text="1 note hidden").click()
    expect(conversation.messages.filter(visible=True)).to_have_text(
        ["Which port?", text, "It is 80."]
    )
    expect(conversation.thread.locator("mark")).to_have_text("Let me check the config.")


def test_reload_in_mid_answer_shows_the_whole_text_once(conversation, story):
    conversation.send("Tell me")
    expect(conversation.draft).to_contain_text("w1x3")

    conversation.page.reload()

    assert_told_once(conversation, story, Recording(conversation.draft))


def test_second_tab_in_mid_answer_shows_the_whole_text_once(conversation, story):
    conversation.send("Tell me")
    expect(conversation.draft).to_contain_text("w1x3")

    second = conversation.in_new_tab()

    assert_told_once(second, story, Recording(second.draft))
    expect(conversation.messages).to_have_text(["Tell me", FLAT_STORY])


def test_reconnect_in_mid_answer_shows_the_whole_text_once(page, product, story):
    sockets = []
    page.route_web_socket("**/ws/**", lambda ours: sockets.append((ours, ours.connect_to_server())))
    conversation = Conversation.start(page, product)
    drafts, notes = Recording(conversation.draft), Recording(conversation.connection)
    conversation.send("Tell me")
    expect(conversation.draft).to_contain_text("w1x3")

    sockets[0][0].close(code=1000)

    eventually(lambda: notes.states()[-2:] == ["The connection is lost. Reconnecting…", ""])
    assert_told_once(conversation, story, drafts)


def test_page_is_live_even_if_its_socket_script_arrives_late(page, product):
    def hold_back(request):
        eventually(lambda: page.evaluate("'htmx' in window && document.readyState !== 'loading'"))
        page.evaluate("new Promise((timersHaveRun) => setTimeout(timersHaveRun))")
        request.continue_()

    page.route("**/connection.js", hold_back)
    conversation = Conversation.start(page, product)

    conversation.ask("Hello")

    expect(conversation.messages).to_have_text(["Hello", "Done."])


def test_closing_the_tab_does_not_stop_the_run(conversation, model):
    reply = Unhurried(STORY, Call("create_file", path="made.txt", content="x"))
    model.say(reply, Reply("Made it."))
    conversation.send("Tell me")
    expect(conversation.draft).to_contain_text("w0x3")

    conversation.page.close()
    reply.finish()

    eventually((conversation.workspace / "made.txt").exists)
    expect(conversation.in_new_tab().messages).to_have_text(["Tell me", FLAT_STORY, "Made it."])


def test_retried_stream_is_announced_and_doubles_no_text(conversation, model):
    broken = Unhurried("The answer is " + "nearly " * 1500, fault="overloaded")
    model.say(broken, Reply("The answer is 42.", pace=0.05))
    thread = Recording(conversation.thread)
    conversation.send("Well?")
    expect(conversation.draft).to_contain_text("The answer is")

    broken.finish()

    expect(conversation.messages).to_have_text(["Well?", "The answer is 42."])
    assert any("Retry 1 of" in state for state in thread.states())
    assert max(state.count("The answer") for state in thread.states()) == 1


def test_failed_run_gives_its_cause_and_can_be_retried_by_keyboard(conversation, model):
    model.say(HttpError(403, "permission_error", "Not today"), Reply("Here now."))
    conversation.ask("Hello")
    expect(conversation.notices).to_contain_text("Not today")

    button(conversation.page, "Retry").press("Enter")

    expect(conversation.messages).to_have_text(["Hello", "Here now."])
    expect(button(conversation.page, "Retry")).to_be_hidden()
    expect(conversation.box).to_be_focused()


def test_stop_keeps_the_partial_text(conversation, model, story):
    conversation.send("Tell me")
    expect(conversation.draft).to_contain_text("w1x3")

    conversation.stop.click()

    expect(conversation.notices).to_have_text("Stopped.")
    kept = " ".join(conversation.messages.last.text_content().split())
    assert "w1x3" in kept and FLAT_STORY.startswith(kept) and kept != FLAT_STORY
    eventually(lambda: model.requests[0].hung_up)


def test_command_shows_its_output_live_and_stop_ends_it(conversation, model):
    hold = "import fcntl, time; f = open('lock', 'w'); fcntl.flock(f, fcntl.LOCK_EX)"
    command = f'python3 -uc "{hold}; print(6 * 7); time.sleep(100)"'
    model.say(Reply(Call("execute_command", command=command)))
    conversation.send("Run it")
    expect(conversation.progress.locator("pre")).to_have_text("42")
    assert is_locked(conversation.workspace / "lock")

    conversation.stop.click()

    expect(conversation.calls).to_contain_text("Cancelled")
    eventually(lambda: not is_locked(conversation.workspace / "lock"))


def test_live_page_equals_a_fresh_one(conversation, model):
    first = Unhurried(STORY, " Let me look.", Call("list_dir"), Call("read_file", path="none"))
    model.say(first, Reply(Call("execute_command", command="echo hi")), Reply("# A\n```c\n1\n```"))
    conversation.send("Go")
    expect(conversation.draft).to_contain_text("w0x3")
    conversation.send("And this")
    expect(conversation.queued).to_have_text(["And this"])
    first.finish()
    conversation.settle()
    conversation.rename("Renamed")

    expect(conversation.calls).to_have_count(3)
    assert markup(conversation.page) == markup(conversation.in_new_tab().page)


def test_streaming_follows_a_reader_until_they_scroll_up(conversation, model):
    reply = Unhurried("line\n\n" * 1000, delta_size=6)
    model.say(reply)
    thread = conversation.thread
    conversation.send("Tell me")
    eventually(lambda: thread.evaluate("(box) => box.scrollTop") > 300, "the page to follow")

    thread.evaluate("(box) => box.scrollTop = 100")
    wait_for_more(conversation)
    assert thread.evaluate("(box) => box.scrollTop") == 100

    thread.evaluate("(box) => box.scrollTop = box.scrollHeight")
    reply.finish()
    conversation.settle()
    eventually(lambda: thread.evaluate(BELOW) <= 1, "the page to follow again")


def test_updates_leave_half_typed_input_and_open_calls_alone(conversation, model):
    reply = Unhurried(STORY, Call("list_dir"))
    model.say(Reply(Call("list_dir")), reply)
    page = conversation.page
    conversation.send("Tell me")
    conversation.calls.first.locator("summary").click()
    conversation.box.fill("half a thou")
    conversation.open_menu()
    page.get_by_label("Title").fill("half a ti")

    reply.finish()
    conversation.settle()

    page.keyboard.type("tle")
    expect(page.get_by_label("Title")).to_have_value("half a title")
    expect(conversation.calls.first).to_have_attribute("open", "")
    expect(conversation.box).to_have_value("half a thou")
    page.reload()
    expect(conversation.box).to_have_value("half a thou")


def test_page_whose_reconnect_is_refused_says_that_its_login_has_ended(open_window, product):
    window = open_window()
    log_in(page := window.tab(), "admin")
    conversation = Conversation.start(page, product)

    page.context.clear_cookies()
    product.kill()
    product.start()

    expect(conversation.connection).to_contain_text("login has ended", timeout=20_000)
    page.close()
    window.clear()  # Chromium logs each failed handshake as an error
