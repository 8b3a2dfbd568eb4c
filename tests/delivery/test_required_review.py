from apps.audit.models import Record
from tests.support.plans import exact
from tests.support.team import get_approved, require_review

from .steps import apply, push, refusal

WRITE = exact("a", "create_file", path="new.py", content="x")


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
