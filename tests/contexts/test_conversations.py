import pytest

from apps.contexts.models import Context
from apps.installation import sandboxing
from tests.support import Call, Reply
from tests.support.sandboxes import is_locked
from tests.support.waiting import eventually

HOLD_A_LOCK = (
    "python3 -c \"import fcntl, time; fcntl.flock(f := open('lock', 'w'), fcntl.LOCK_EX); "
    "open('ready', 'w'); time.sleep(60)\""
)


def titles(person, query):
    return [row["title"] for row in person.api.get("/v1/contexts", {"q": query}).json()["items"]]


def test_page_makes_an_empty_conversation(owner):
    response = owner.press("/contexts/")

    context = Context.objects.get(owner=owner.user)
    assert response["HX-Redirect"] == context.get_absolute_url()
    assert list(context.workspace.root.iterdir()) == []


def test_first_message_names_only_an_untitled_conversation(owner):
    assert owner.chat().ask("Fix  the\ncart")["title"] == "Fix the cart"
    assert owner.chat(title="Checkout").ask("Fix the cart")["title"] == "Checkout"


def test_rename_by_page_and_by_api(owner, chat):
    owner.press(f"{chat.url}rename/", title=" Cart ")

    assert chat.state()["title"] == "Cart"
    assert chat.call("PATCH", body={"title": "Till"}).json()["title"] == "Till"


@pytest.mark.parametrize("title", [" ", "x" * 201], ids=["blank", "long"])
def test_bad_title_keeps_the_old_one(owner, title):
    chat = owner.chat(title="Cart")

    assert chat.call("PATCH", body={"title": title}).status_code == 400
    assert chat.state()["title"] == "Cart"


def test_search_needs_every_word_in_the_title_or_the_text(owner):
    owner.chat(title="Cart").ask("The discount is 5% too high")
    owner.chat(title="Discount codes")

    assert titles(owner, "DISCOUNT") == ["Cart", "Discount codes"]
    assert titles(owner, "cart discount") == ["Cart"]
    assert titles(owner, "%") == ["Cart"]
    assert titles(owner, "\0") == []
    assert "Discount codes" not in owner.browser.get("/contexts/search/?q=high").text


def test_search_ignores_case_in_every_script(owner):
    owner.chat(title="Überprüfung").ask("Проверь ЦЕНУ (ΤΙΜΉ)")

    for query in ("überprüfung", "ÜBERPRÜFUNG", "проверь цену", "(τιμή"):
        assert titles(owner, query) == ["Überprüfung"]
    assert titles(owner, "ü.*g") == []


def test_delete_frees_that_workspace_alone(owner):
    chat, kept = owner.chat({"a.txt": b"a"}), owner.chat({"b.txt": b"b"})
    folder = chat.context.workspace.base

    owner.press(f"{chat.url}delete/")

    assert chat.call("GET").status_code == 404
    assert not folder.exists()
    assert (kept.workspace / "b.txt").exists()


def test_delete_in_mid_command_ends_the_command(chat, model, settings):
    sandboxing.allow_unsandboxed(True)
    model.say(Reply(Call("execute_command", command=HOLD_A_LOCK)))
    workspace = chat.context.workspace
    chat.send("Run it")
    eventually((workspace.root / "ready").exists, "the command to start")
    (lock := settings.AGENTCHAT_DATA_DIR / f"{chat.id}.lock").hardlink_to(workspace.root / "lock")
    assert is_locked(lock)

    assert chat.call("DELETE").status_code == 204

    assert not workspace.base.exists()
    eventually(lambda: not is_locked(lock), "the command to end")
