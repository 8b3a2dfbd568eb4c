"""The way in, and every page in light, in dark and on a phone."""

import gzip

import pytest
from playwright.sync_api import expect

from tests.support import Call, HttpError, Reply
from tests.support.chat import PASSWORD
from tests.support.gitserver import commit
from tests.support.product import Product

from .chromium import PHONE
from .pages import Conversation, button, log_in, problem, type_fields, upload
from .probes import barriers, barriers_in_every_look

LONG = "long" * 40
ANSWER = f"""### Findings

It is **not** safe: see `{LONG}` and [the guide](https://example.com).

1. First
   - nested

> Quoted

| File | {LONG} |
|---|--:|
| a.py | 1 |

```python
def charge(invoice):  # {LONG}
    return pay("EUR", 3)
```"""


@pytest.fixture
def new_server(tmp_path, model):
    unset = dict.fromkeys(["ANTHROPIC_API_KEY", "AGENTCHAT_SOURCE_ROOTS"], "")
    with Product(tmp_path, model.url, AGENTCHAT_SANDBOX="none", **unset) as product:
        yield product


def fill_conversation(conversation, model):
    calls = Call("read_file", path=f"attachments/{LONG}.py"), Call("read_file", path="none")
    model.say(Reply(ANSWER, "\n\nLet me look.", *calls), HttpError(403, "permission_error", LONG))
    conversation.attach(upload(f"{LONG}.py", f"print('{LONG}')".encode()))
    conversation.ask(LONG)
    conversation.page.locator("details").evaluate_all("(all) => all.map((d) => d.open = true)")


def test_newcomer_gets_from_the_link_to_an_answer_by_keyboard(new_server, open_window, model):
    model.api_key = "sk-good"
    model.say(Reply(Call("execute_command", command="cat motto.txt")), Reply("It says hello."))
    (new_server.sources / "motto.txt").write_text("hello")
    window = open_window(new_server.url)
    window.allow_status(400)

    page = window.tab(new_server.first_link())
    assert barriers_in_every_look(page) == []
    type_fields(page, "admin", PASSWORD, PASSWORD)
    page.wait_for_url("/setup/")

    key = page.get_by_label("API key", exact=True)
    key.press_sequentially("sk-bad\n")
    expect(problem(page)).to_contain_text("The key was not saved.")
    assert barriers_in_every_look(page) == []
    key.fill("sk-good")
    key.press("Enter")
    expect(page.get_by_text("In place")).to_be_visible()
    page.get_by_label("Folder on the server").fill(str(new_server.sources))
    page.keyboard.press("Enter")
    expect(button(page, f"Remove {new_server.sources}")).to_be_visible()
    page.locator("#sandbox").get_by_role("checkbox").press("Space")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#sandbox")).to_be_focused()
    page.get_by_role("link", name="Start a conversation").press("Enter")

    page.wait_for_url("/")
    expect(page.get_by_label("Folder or git URL")).to_be_focused()
    type_fields(page, new_server.sources)
    page.wait_for_url("**/contexts/*/")
    conversation = Conversation(page, new_server)
    expect(conversation.box).to_be_focused()
    type_fields(page, "What is the motto?")
    expect(conversation.questions).to_contain_text("This command has no sandbox")
    button(page, "Allow").press("Enter")

    expect(conversation.questions).to_be_focused()
    expect(conversation.messages).to_have_text(["What is the motto?", "It says hello."])
    assert "hello" in model.requests[-1].results[0]["text"]


def test_login_and_lock_out_have_no_barriers(open_window):
    window = open_window()
    window.allow_status(429)
    page = window.tab()

    log_in(page, "nobody")
    expect(problem(page)).to_contain_text("correct username and password")
    assert barriers_in_every_look(page) == []

    log_in(page, "nobody")
    expect(page.get_by_text("locked after 2 failed logins")).to_be_visible()
    assert barriers_in_every_look(page) == []


@pytest.mark.parametrize("path", ["/", "/setup/", "/accounts/password/"])
def test_page_has_no_barriers(page, path):
    page.goto(path)

    assert barriers_in_every_look(page) == []


def test_token_is_shown_once_and_revoked_by_keyboard(page):
    page.goto("/accounts/")
    page.get_by_label("Token name").press_sequentially("deploys\n")
    expect(page.locator("pre")).to_contain_text("agentchat_")
    assert barriers_in_every_look(page) == []

    button(page, "Revoke deploys").press("Enter")

    expect(page.get_by_text("You have no tokens.")).to_be_visible()
    expect(page.locator("pre")).to_have_count(0)
    expect(page.locator("#tokens")).to_be_focused()


def test_conversation_has_no_barriers(conversation, model):
    page = conversation.page
    assert barriers_in_every_look(page) == []

    fill_conversation(conversation, model)
    assert barriers_in_every_look(page) == []

    model.say(Reply(ANSWER, fault="stall"))
    conversation.send("Again")
    expect(conversation.draft).to_contain_text("EUR")
    conversation.send("And this")
    conversation.show("Files")
    expect(button(conversation.files, "attachments")).to_be_visible()
    conversation.open_menu()
    assert barriers_in_every_look(page) == []
    conversation.stop.click()
    conversation.settle()


def test_a_long_title_leaves_room_for_the_branch(page, product, model):
    source = commit(product.sources / "storefront", {"a.py": "one"})
    conversation = Conversation.start(page, product, source)
    model.say(Reply("Done."))
    conversation.ask("Rename the thing, " * 8)
    page.set_viewport_size({"width": 1280, "height": 800})

    names = page.locator(".topbar-where .truncate")
    expect(names).to_have_count(2)
    assert names.evaluate_all("(all) => all.every((e) => e.scrollWidth <= e.clientWidth)")
    expect(names.last).to_be_in_viewport(ratio=1)


def test_phone_reaches_the_panel_and_the_sidebar(open_window, window, product, model):
    page = open_window(storage_state=window.context.storage_state(), **PHONE).tab()
    conversation = Conversation.start(page, product)
    fill_conversation(conversation, model)

    conversation.show("Activity")
    assert barriers(page) == []
    conversation.show("Files")
    button(conversation.files, "attachments").tap()
    conversation.files.get_by_role("button", name=LONG).tap()
    expect(conversation.files.locator("pre")).to_contain_text("print")
    assert barriers(page) == []
    button(page, "Close the panel").tap()

    button(page, "Open the sidebar").tap()
    expect(page.get_by_role("link", name="New conversation").first).to_be_in_viewport()
    assert barriers(page) == []


def test_admin_works_under_the_content_security_policy(window, page):
    page.goto("/admin/auth/group/add/")

    expect(page.get_by_text("Chosen permissions", exact=True)).to_be_visible()
    assert page.request.get("/favicon.ico").ok
    assert window.errors == []


def test_scripts_and_styles_are_light(conversation):
    page = conversation.page
    urls = page.evaluate("performance.getEntriesByType('resource').map(({ name }) => name)")

    bodies = [page.request.get(url).body() for url in urls if url.endswith((".js", ".css"))]

    assert 10_000 < sum(len(gzip.compress(body)) for body in bodies) < 46_500
