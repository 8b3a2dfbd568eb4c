"""The last release makes things and stops. Today's code then starts on what it left."""

from types import SimpleNamespace

import pytest

from tests.support import Call, Reply, release
from tests.support.chat import PASSWORD
from tests.support.gitserver import GitServer, commit, put
from tests.support.plans import delegated, exact
from tests.support.product import PROGRAM, Product
from tests.support.waiting import eventually

from .clients import User, create, edit

KEY, GIT_TOKEN = "sk-test-saved-on-the-page", "not-a-real-git-token"
SHOP = {"cart.py": "total = 1\n", "tax.py": "rate = 1\n", "README": "Shop\n"}
NOW_LEFT_OUT = {".env": "A=1\n", "node_modules/a/index.js": "1\n", "venv/pyvenv.cfg": "home = /\n"}
NOTE = exact("note", "create_file", path="note", content="{{PLACEHOLDER_text}}")
TERMS = {"values": {"text": "hello"}}
_ADD_USERS = f"""
from apps.accounts import models, services
for name, admin in ("ada", True), ("bob", False):
    user = models.User.objects.create_user(
        name, password={PASSWORD!r}, is_staff=admin, is_superuser=admin
    )
    print(services.create_token(user, "tests"))
"""


@pytest.fixture(scope="package")
def old(standin, tmp_path_factory):
    """What the release made, served by today's code. No two tests change the same thing."""
    program = release.unpack(tmp_path_factory.mktemp("release"))
    home = tmp_path_factory.mktemp("upgrade")
    standin.reset()
    standin.window, standin.api_key = 1_000_000, KEY
    with GitServer(tmp_path_factory.mktemp("host")) as host:
        settings = {
            "ANTHROPIC_API_KEY": "",
            "AGENTCHAT_WRITABLE_ROOTS": str(home / "sources"),
            "AGENTCHAT_GIT_HOSTS": host.host,
            "GIT_SSL_CAINFO": str(host.certificate),
        }
        with Product(home, standin.url, program, **settings) as product:
            old = SimpleNamespace(product=product, host=host, model=standin)
            for make in (_users, _talks, _questions, _folders, _clones, _plans, _template, _export):
                make(old)
            _cut_off(old)
            assert old.ada.call("GET", "/models").status == 404, "the release has no such route"
            product.stop()
            standin.say(Reply("Finished after the upgrade."))
            product.program = PROGRAM
            product.start()
            old.cut_off.settle()
            assert standin.refusals == []
            assert old.ada.call("GET", "/models").status == 200
            yield old


@pytest.fixture(autouse=True)
def only_the_saved_key(old, model):
    model.api_key = KEY


def _users(old):
    done = old.product.command("shell", "-v0", "-c", _ADD_USERS)
    assert done.returncode == 0, done.stderr
    tokens = zip(("ada", "bob"), done.stdout.split(), strict=True)
    old.ada, old.bob = (User(old.product, old.model, *each) for each in tokens)
    assert old.ada.browser.submit("/setup/key/", key=KEY).status == 200
    old.ada.api("PUT", f"/me/git-tokens/{old.host.host}", {"token": GIT_TOKEN})


def _talks(old):
    old.talk = old.ada.chat(SHOP)
    read = Reply(Call("read_file", path="cart.py"), thinking="The cart comes first.")
    old.talk.ask("What is the total?", read, Reply("The total is one."))
    assert "The cart comes first." in old.model.requests[-1].text

    old.to_rewind = old.ada.chat(SHOP)
    old.to_rewind.do(edit("cart.py", "1", "2"))
    old.to_rewind.do(edit("cart.py", "2", "3"), create("new.py", "new\n"))


def _questions(old):
    old.question = old.ada.chat()
    old.question.ask(
        "Paint it.", Reply(Call("ask_user", question="Which?", options=["red", "tan"]))
    )
    old.edit, old.command = (old.ada.chat(SHOP, autonomy="ask") for _ in range(2))
    old.edit.ask("Double it.", Reply(edit("cart.py", "1", "2")))
    old.command.ask("Copy it.", Reply(Call("execute_command", command="cp cart.py copy.py")))


def _folders(old):
    def changed(folder):
        chat = old.ada.chat(source=str(folder), autonomy="auto")
        chat.folder = folder
        chat.do(edit("cart.py", "1", "2"))
        return chat

    sources = old.product.sources
    old.folder = changed(commit(sources / "folder", SHOP))
    old.folder.do(Call("execute_command", command="echo draft > draft; rm tax.py"))
    old.unmoved = changed(put(commit(sources / "unmoved", SHOP), {"README": "My own work\n"}))
    old.unmoved.do(Call("execute_command", command="git commit -qm Double cart.py"))
    old.plain = changed(put(sources / "plain", SHOP | NOW_LEFT_OUT))
    old.applied = changed(put(commit(sources / "applied", SHOP), {"README": "My own work\n"}))
    old.applied.do(Call("execute_command", command="echo new > new.py; rm tax.py"))
    old.applied.do(edit("README", "own", "undone"))
    old.applied.post("/undo")
    old.applied.post("/apply", tree=old.applied.get("/pending")["tree"])


def _clones(old):
    def pushed(name, *calls):
        url = old.host.publish(name, SHOP)
        old.host.require_token(name, GIT_TOKEN)
        chat = old.ada.chat(source=url, autonomy="auto")
        chat.do(*calls)
        chat.pushed = chat.post("/push", branch="work", message="First")["commit"]
        chat.remote = old.host.repositories / name
        return chat

    old.clone = pushed("clone", edit("cart.py", "1", "2"))
    commits = "; ".join(f"echo 'total = {n}' > cart.py; git commit -qam 'To {n}'" for n in (2, 3))
    old.committed = pushed("committed", Call("execute_command", command=commits))


def _plans(old):
    copy = delegated("copy", "create_file", after=["note"], writes=["copy"], check="test -f copy")
    old.waiting = old.ada.propose(NOTE, copy)
    old.to_edit = old.ada.propose(NOTE)
    old.in_review, old.approved = old.ada.propose(NOTE), old.ada.propose(NOTE, copy)
    for plan in (old.in_review, old.approved):
        plan.post("reviewers", username="bob", **TERMS)
    old.bob.api("POST", f"{old.in_review.path}/comments", {"text": "Why?", "step_id": "note"})
    old.bob.api("POST", f"{old.approved.path}/approve")

    old.running = old.ada.propose(NOTE, copy)
    old.model.when("Task-copy", Reply(create("elsewhere", "out of scope")))
    assert old.running.press("execute", **TERMS) == "running"
    old.failed = old.ada.propose(NOTE, exact("read", "read_file", ["note"], path="missing"))
    assert old.failed.press("execute", **TERMS) == "failed"


def _template(old):
    old.completed = old.ada.propose(NOTE)
    assert old.completed.press("execute", **TERMS) == "completed"
    body = {"plan_id": old.completed.id, "name": "Note", "shared": True}
    old.template = old.ada.api("POST", "/templates", body)
    old.template_file = old.ada.call("GET", f"/templates/{old.template['id']}/export").text


def _export(old):
    """One conversation with a read, a question, an approved edit and a plan."""
    chat = old.exported = old.ada.chat(SHOP, autonomy="ask")
    ask = Call("ask_user", question="Which?", options=["two", "three"])
    chat.ask("Raise the total.", Reply(Call("read_file", path="cart.py")), Reply(ask))
    chat.answer("two", Reply(edit("cart.py", "1", "2")))
    chat.answer("allow", Reply("The total is two."))
    chat.post("/plans", template_id=old.template["id"])
    assert chat.plan().press("execute", **TERMS) == "completed"
    old.export = old.product.home / "export.json"
    old.export.write_text(chat.page("export.json"))


def _cut_off(old):
    old.cut_off, asked = old.ada.chat(), len(old.model.requests)
    old.model.say(Reply(create("begun", "once")), Reply("Never sent.", delay=120))
    old.cut_off.post("/messages", text="Begin.")
    eventually(lambda: len(old.model.requests) == asked + 2, "the second request")
