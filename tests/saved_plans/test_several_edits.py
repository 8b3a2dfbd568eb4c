from tests.saved_plans.steps import save, use
from tests.support.plans import exact


def test_a_value_in_one_of_several_edits_becomes_a_field(propose, owner):
    edits = [{"old_text": "1.2-dev", "new_text": "1.2"}, {"old_text": "soon", "new_text": "out"}]
    files = {"v.txt": b"1.2-dev is soon"}
    plan = propose(exact("bump", "update_file", path="v.txt", edits=edits), files=files)
    assert "new_text_2" in owner.browser.get(f"/templates/save/{plan.id}/").text

    template = save(plan, placeholders=[{"name": "version", "value": "1.2"}]).json()

    again = use(chat := owner.chat(files), template["id"])
    assert again.press("execute", values={"version": "2.0"}) == "completed"
    assert chat.file("v.txt") == "2.0 is out"
