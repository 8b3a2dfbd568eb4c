"""Going on with what the last release left. `conftest.py` has it make each thing."""

import pytest

from tests.support import Call, Reply
from tests.support.gitserver import commit, git, put

from .clients import create, edit
from .conftest import KEY, NOTE, NOW_LEFT_OUT, TERMS

pytestmark = pytest.mark.slow


def apply(chat):
    return chat.post("/apply", tree=chat.get("/pending")["tree"])["files"]


def changed_on(repository, branch):
    return git(repository, "diff", "--name-only", f"main...{branch}").split()


def test_logins_and_tokens_still_work(old):
    for user, name in (old.ada, "ada"), (old.bob, "bob"):
        assert user.api("GET", "/me")["username"] == name
        assert "/accounts/logout/" in user.page("/accounts/")


def test_every_conversation_and_list_has_its_page(old):
    for chat in old.ada.api("GET", "/contexts")["items"]:
        assert chat["title"] in old.ada.page(f"/contexts/{chat['id']}/")
    assert "Tidy the project" in old.ada.page("/plans/")
    assert "Note" in old.ada.page("/templates/")


def test_a_conversation_goes_on_with_its_history_and_the_saved_key(old, model):
    read = Reply(Call("read_file", path="tax.py"))

    assert old.talk.ask("And the rate?", read, Reply("So is the rate."))["outcome"] == "completed"

    assert old.talk.replies() == ["The total is one.", "So is the rate."]
    for said in ("What is the total?", "total = 1", "The total is one.", "rate = 1"):
        assert said in model.requests[-1].text
    assert model.requests[-1].headers["authorization"] == f"Bearer {KEY}"
    assert "The cart comes first." in old.talk.page()


def test_a_conversation_is_rewound_and_restored(old):
    chat = old.to_rewind

    rewind = chat.post("/rewind", message_id=chat.messages("user")[-1]["id"])
    assert (chat.file("cart.py"), chat.file("new.py")) == ("total = 2\n", None)
    chat.do(edit("tax.py", "1", "2"))
    chat.post(f"/rewinds/{rewind['id']}/restore")

    files = [chat.file(path) for path in ("cart.py", "new.py", "tax.py")]
    assert files == ["total = 3\n", "new\n", "rate = 1\n"]


def test_a_run_that_the_upgrade_cut_off_ends_by_itself(old):
    assert old.cut_off.get()["outcome"] == "completed"
    assert old.cut_off.replies() == ["Finished after the upgrade."]
    assert old.cut_off.file("begun") == "once"


def test_an_open_question_is_answered(old, model):
    assert "Which?" in old.ada.page("/inbox/")

    assert old.question.answer("tan")["outcome"] == "completed"

    assert "tan" in model.requests[-1].results[0]["text"]


def test_an_edit_that_waited_for_approval_is_made(old):
    assert old.edit.answer("allow")["outcome"] == "completed"

    assert old.edit.file("cart.py") == "total = 2\n"


def test_a_command_that_waited_for_approval_is_run(old):
    assert old.command.answer("allow")["outcome"] == "completed"

    assert old.command.file("copy.py") == "total = 1\n"


def test_a_folders_changes_are_undone_updated_pushed_and_applied(old):
    chat, folder = old.folder, old.folder.folder
    assert chat.get("/pending")["paths"] == ["cart.py", "draft", "tax.py"]

    assert chat.post("/undo")["files"] == ["draft", "tax.py"]
    assert (chat.file("draft"), chat.file("tax.py")) == (None, "rate = 1\n")
    page = chat.page("diff/")
    assert "cart.py" in page and "tax.py" not in page

    commit(folder, {"README": "Our shop\n"})
    assert chat.get("/source")["moved_on"]
    assert chat.post("/sync") == {"files": ["README"], "conflicts": []}
    assert chat.file("README") == "Our shop\n"

    chat.post("/push", branch="work")
    assert git(folder, "rev-parse", "work^") == git(folder, "rev-parse", "main")
    assert changed_on(folder, "work") == ["cart.py"]

    assert apply(chat) == 1
    assert (folder / "cart.py").read_text() == "total = 2\n"


def test_a_folder_is_updated_before_its_first_push_which_leaves_its_owners_work_out(old):
    """The release did not record which commit it copied."""
    chat = old.unmoved
    refused = old.ada.call("POST", f"{chat.path}/push", {"branch": "work"})
    assert refused.status == 409 and "Update from the source" in refused.text

    assert chat.post("/sync") == {"files": [], "conflicts": []}
    chat.post("/push", branch="work")

    assert not chat.get("/source")["moved_on"]
    assert changed_on(chat.folder, "work") == ["cart.py"]


def test_an_update_leaves_the_files_that_are_no_longer_copied(old):
    chat = old.plain
    assert not chat.get("/source")["moved_on"]
    put(chat.folder, {"README": "Our shop\n"})

    assert chat.post("/sync") == {"files": ["README"], "conflicts": []}

    assert {path: chat.file(path) for path in NOW_LEFT_OUT} == NOW_LEFT_OUT
    assert apply(chat) == 1
    assert (chat.folder / "cart.py").read_text() == "total = 2\n"


def test_a_push_has_what_the_release_applied_and_not_the_owners_work(old):
    chat = old.applied
    chat.do(edit("cart.py", "2", "3"))
    assert apply(chat) == 1
    chat.do(create("later.py", "later\n"))
    chat.post("/sync")

    chat.post("/push", branch="work")

    assert changed_on(chat.folder, "work") == ["cart.py", "later.py", "new.py", "tax.py"]
    assert git(chat.folder, "show", "work:cart.py") == "total = 3\n"


@pytest.mark.parametrize("name", ["clone", "committed"])
def test_a_second_push_adds_to_the_releases_branch(old, name):
    chat = getattr(old, name)
    assert not chat.get("/source")["moved_on"]
    assert chat.user.call("POST", f"{chat.path}/push", "{}").status == 409
    chat.do(edit("tax.py", "1", "2"))

    assert chat.post("/push", message="Second")["branch"] == "work"

    assert git(chat.remote, "log", "--format=%s", "main..work").split() == ["Second", "First"]
    assert git(chat.remote, "rev-parse", "work^").strip() == chat.pushed
    assert changed_on(chat.remote, "work") == ["cart.py", "tax.py"]
    old.host.publish(name, {"README": "Our shop\n"})
    assert chat.post("/sync") == {"files": ["README"], "conflicts": []}
    assert chat.get("/pending")["paths"] == ["cart.py", "tax.py"]


def test_a_waiting_plan_asks_for_its_values_and_runs(old, model):
    plan = old.waiting
    refused = old.ada.call("POST", f"{plan.path}/execute", "{}")
    assert refused.status == 400 and '"text"' in refused.text
    model.when("Task-copy", Reply(create("copy", "copied")))

    assert plan.press("execute", **TERMS) == "completed"

    assert (plan.chat.file("note"), plan.chat.file("copy")) == ("hello", "copied")


def test_a_waiting_plan_is_rehearsed_and_edited(old):
    plan = old.to_edit
    assert plan.press("rehearse", **TERMS) == "proposed"
    assert "+hello" in plan.get()["rehearsal"]["diff"]

    plan.post("edit", steps=[NOTE | {"action": "Write it down"}])

    assert plan.chat.plan().press("execute", **TERMS) == "completed"
    assert plan.chat.file("note") == "hello"


def test_a_plan_under_review_waits_for_its_reviewer(old):
    plan = old.in_review
    assert old.ada.call("POST", f"{plan.path}/execute", TERMS).status == 409
    assert plan.id in [each["plan_id"] for each in old.bob.api("GET", "/inbox")["items"]]
    assert "Why?" in old.bob.page(f"{plan.path}/review/")

    old.bob.api("POST", f"{plan.path}/approve", {"terms": plan.get()["terms"]})

    assert plan.press("execute", **TERMS) == "completed"
    assert plan.chat.file("note") == "hello"


def test_an_approved_plan_runs_on_its_terms_and_no_others(old, model):
    plan = old.approved
    assert old.ada.call("POST", f"{plan.path}/execute", {"values": {"text": "bye"}}).status == 409
    model.when("Task-copy", Reply(create("copy", "copied")))

    assert plan.press("execute", **TERMS) == "completed"

    assert plan.get()["reviews"] == [{"username": "bob", "status": "approved"}]
    assert (plan.chat.file("note"), plan.chat.file("copy")) == ("hello", "copied")


def test_a_plan_goes_on_from_a_steps_open_approval(old, model):
    chat = old.running.chat
    model.when("Task-copy", Reply(create("copy", "copied")))

    assert chat.answer("allow")["outcome"] == "completed"

    assert old.running.get()["status"] == "completed"
    files = [chat.file(path) for path in ("note", "elsewhere", "copy")]
    assert files == ["hello", "out of scope", "copied"]


def test_a_failed_plan_is_resumed_and_its_earlier_step_undone(old):
    plan = old.failed
    old.ada.api("PUT", f"{plan.chat.path}/files/missing", "found")

    assert plan.press("resume") == "completed"

    assert plan.chat.post("/undo", plan_id=plan.id, step_id="note")["files"] == ["note"]


@pytest.mark.parametrize("imported", [False, True])
def test_a_template_and_its_file_are_used(old, imported):
    template = old.template
    if imported:
        template = old.bob.api("POST", "/templates/import", old.template_file)
    chat = old.bob.chat()
    chat.post("/plans", template_id=template["id"])

    assert chat.plan().press("execute", values={"text": "again"}) == "completed"

    assert chat.file("note") == "again"


@pytest.mark.parametrize("source", ["the release's file", "the database"])
def test_a_conversation_is_replayed(old, source):
    name = old.exported.id if source == "the database" else old.export

    done = old.product.command("replay", "--check", name)

    assert (done.returncode, done.stdout) == (0, "The replay matches the record.\n"), done.stderr
