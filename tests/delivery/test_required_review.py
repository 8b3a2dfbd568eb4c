import pytest

from apps.audit.models import Record
from tests.support import Reply
from tests.support.plans import exact, plan_call, shell
from tests.support.team import get_approved, require_review
from tests.support.waiting import eventually

from .steps import apply, push, refusal

WRITE = exact("a", "create_file", path="new.py", content="x")
FAIL = shell("b", "false", ["a"])
EDIT = shell("c", "echo y >> new.py")
UNFINISHED = "a plan that has not completed: new.py."


def test_only_the_work_of_approved_plans_is_applied(propose, owner, stranger, shop):
    require_review(owner)
    get_approved(plan := propose(WRITE, source=str(shop)), stranger)
    plan.press("execute")
    assert apply(plan.chat).status_code == 200

    plan.chat.call("PUT", "/files/new.py", b"my own")

    assert refusal(apply(plan.chat)).endswith("changed otherwise: new.py.")
    assert (shop / "new.py").read_text() == "x"
    assert Record.objects.get(action="applied").subject == f"new.py to {shop}"


def test_an_upload_is_pushed_only_by_someone_who_needs_no_review(owner, clone):
    chat = clone({"cart.py": b"my own"})
    require_review(owner)
    assert "Your group needs review" in refusal(push(chat))

    owner.user.groups.clear()

    commit = push(chat).json()["commit"]
    assert Record.objects.get(action="pushed").subject.startswith(f"{commit} to fix of ")


@pytest.fixture
def failed(propose, owner, stranger, shop):
    """A member's approved plan, which wrote new.py and then failed."""
    require_review(owner)
    get_approved(plan := propose(WRITE, FAIL, source=str(shop)), stranger)
    assert plan.press("execute") == "failed"
    return plan


@pytest.fixture
def complete(model, stranger):
    """Have another plan proposed, approved and carried out."""

    def complete(chat, *steps, **terms):
        model.say(Reply(plan_call(*steps)))
        chat.ask("Go on.")
        get_approved(plan := chat.plan(), stranger, **terms)
        assert plan.press("execute", **terms) == "completed"

    return complete


def undo(plan):
    assert plan.chat.call("POST", "/undo", {"plan_id": plan.id, "step_id": "a"}).status_code == 200


@pytest.mark.parametrize("undone", [False, True])
def test_a_stopped_plan_is_applied_once_it_is_resumed(propose, owner, stranger, shop, undone):
    require_review(owner)
    # This waits on its first run only, and leaves no file behind on its second.
    wait = shell("b", "rm started || { touch started; sleep 14; }", ["a"])
    get_approved(plan := propose(WRITE, wait, source=str(shop)), stranger)
    plan.post("execute")
    eventually(lambda: plan.chat.file("started") is not None)
    plan.chat.stop()

    assert "has not completed: new.py" in refusal(apply(plan.chat))
    assert not (shop / "new.py").exists()

    if undone:
        undo(plan)
        get_approved(plan, stranger)
    assert plan.press("resume") == "completed"
    assert apply(plan.chat).status_code == 200
    assert (shop / "new.py").read_text() == "x"


def test_a_failed_plan_is_not_pushed(owner, stranger, model, clone):
    chat = clone({})
    require_review(owner)
    model.say(Reply(plan_call(WRITE, FAIL)))
    chat.ask("Go on.")
    get_approved(plan := chat.plan(), stranger)
    assert plan.press("execute") == "failed"

    assert UNFINISHED in refusal(push(chat))


def test_undoing_a_failed_plan_frees_the_work_of_others(failed, complete, shop):
    complete(failed.chat, shell("c", "touch other.py"))
    assert UNFINISHED in refusal(apply(failed.chat))

    undo(failed)

    assert apply(failed.chat).status_code == 200
    assert ((shop / "other.py").exists(), (shop / "new.py").exists()) == (True, False)


def test_a_part_is_applied_once_it_is_approved_as_a_part(failed, complete, shop):
    undo(failed)
    complete(failed.chat, WRITE, FAIL, skip=["b"])

    assert apply(failed.chat).status_code == 200
    assert (shop / "new.py").read_text() == "x"


def test_a_later_edit_does_not_clear_unfinished_work(failed, complete, shop):
    complete(failed.chat, EDIT)
    assert UNFINISHED in refusal(apply(failed.chat))

    assert failed.chat.call("POST", "/undo").status_code == 200
    undo(failed)
    complete(failed.chat, EDIT)

    assert apply(failed.chat).status_code == 200
    assert (shop / "new.py").read_text() == "y\n"


def test_unfinished_work_that_the_source_already_has_holds_nothing_up(
    failed, complete, owner, shop
):
    groups = list(owner.user.groups.all())
    owner.user.groups.clear()
    assert apply(failed.chat).status_code == 200
    owner.user.groups.set(groups)

    complete(failed.chat, EDIT)

    assert apply(failed.chat).status_code == 200
    assert (shop / "new.py").read_text() == "xy\n"


def test_work_that_an_edit_kept_leaves_once_that_version_completes(propose, owner, stranger, shop):
    require_review(owner)
    get_approved(plan := propose(WRITE, FAIL, source=str(shop)), stranger)
    plan.press("execute")
    plan.post("edit", steps=[WRITE, shell("b", "true", ["a"])])
    get_approved(edited := plan.chat.plan(), stranger)
    assert UNFINISHED in refusal(apply(plan.chat))

    assert edited.press("execute") == "completed"

    assert apply(plan.chat).status_code == 200
    assert (shop / "new.py").read_text() == "x"


def test_a_removed_steps_work_does_not_leave_with_a_kept_step_that_ran_beside_it(
    propose, owner, stranger, shop
):
    require_review(owner)
    kept, removed = (
        shell(id, f"touch {id}; until test -e {other}; do sleep 0.01; done")
        for id, other in ("ac", "ca")
    )
    get_approved(plan := propose(kept, removed, FAIL, source=str(shop)), stranger)
    plan.press("execute")
    plan.post("edit", steps=[kept])
    get_approved(edited := plan.chat.plan(), stranger)

    assert edited.press("execute") == "completed"

    assert "has not completed" in refusal(apply(plan.chat))
