from apps.audit.models import Record
from tests.support import Call, Reply
from tests.support.plans import exact
from tests.support.team import get_approved

WRITE = exact("a", "create_file", path="a", content="{{PLACEHOLDER_text}}")


def test_who_did_what_outlives_the_conversation_and_the_people(
    propose, owner, stranger, administrator, model
):
    plan, terms = propose(WRITE, title="Notes"), {"values": {"text": "hello"}}
    get_approved(plan, stranger, **terms)
    model.say(*(Reply(Call("create_file", path=path, content="x")) for path in "bc"))
    plan.press("execute", **terms)
    plan.chat.answer("allow")
    plan.chat.answer("deny")
    plan.chat.call("POST", "/undo")
    plan.chat.call("POST", "/redo")

    plan.chat.call("DELETE")
    owner.user.delete()
    stranger.user.delete()

    assert [f"{r.username} {r.action}" for r in Record.objects.order_by("id")] == [
        "owner asked",
        "stranger approved",
        *(f"owner {action}" for action in ("executed", "allowed", "denied", "undid", "redid")),
    ]
    listing = administrator.browser.get("/admin/audit/record/?username=stranger&q=Notes").text
    assert "Version 1 of “Tidy the project”" in listing
    url = f"/admin/audit/record/{Record.objects.get(action='approved').pk}/"
    assert "hello" in administrator.browser.get(f"{url}change/").text
    assert administrator.browser.post(f"{url}delete/", {"post": "yes"}).status_code == 403
