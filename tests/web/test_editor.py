"""The editor's form, sent as a browser sends it."""

from html.parser import HTMLParser

import pytest

from apps.plans.models import Plan
from apps.text import line_ends
from tests.saved_plans.steps import NOTE, exported, imported
from tests.support.plans import delegated, exact, shell
from tests.support.team import get_approved

ARGUMENTS = "steps.0.calls.0.arguments"


class Form(HTMLParser):
    """Holds what a browser would send for the editor that it was last given."""

    def __init__(self, person, url):
        super().__init__()
        self.person = person
        self._show(person.browser.get(url))

    def _show(self, response):
        self.response, self.fields, self._within = response, {}, None
        self.feed(response.text)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "form":
            self.url = given["hx-post"]
        elif tag in ("textarea", "select"):
            self._within = tag, given["name"]
        elif tag == "option" and "selected" in given:
            self.fields[self._within[1]] = [given["value"]]
        elif tag == "input" and (given.get("type") != "checkbox" or "checked" in given):
            self.fields.setdefault(given["name"], []).append(given.get("value", "on"))

    def handle_data(self, text):
        if self._within and self._within[0] == "textarea":
            self.fields[self._within[1]] = [text.removeprefix("\n").replace("\n", "\r\n")]
            self._within = None

    def press(self, action, typed=None):
        self._show(self.person.press(self.url, **self.fields | (typed or {}), do=action))
        return self.response.text


def editor(plan, step=1):
    return Form(plan.chat.person, f"/plans/{plan.id}/edit/?step={step}")


def latest(plan):
    return Plan.objects.get(pk=plan.chat.plan().id).as_proposed()


def test_looking_at_every_step_changes_none(propose):
    edits = [{"old_text": "a\r\n", "new_text": ""}]
    plan = propose(
        shell("a", "  printf 'x\r\n' > a\n"),
        exact("b", "update_file", ["a"], path="a", edits=edits),
        exact("c", "create_calendar_event", title="Tea", startTime="{{PLACEHOLDER_at}}"),
        delegated("d", "search", "create_file", after=["c", "a"], writes=[], complex=True),
    )
    before, form = latest(plan), editor(plan)
    for part in (1, 2, 3, "plan"):
        form.press(f"open:{part}")
    assert "Nothing has changed" in plan.chat.person.press(form.url, **form.fields, do="save").text

    form.press("save", {"goal": "Another"})

    assert latest(plan) == before.model_copy(update={"goal": "Another"})


def test_arguments_take_their_types_and_a_wrong_one_is_named_and_kept(propose):
    form = editor(plan := propose(shell("a", "true")))
    seconds = f"{ARGUMENTS}.timeout_seconds"

    page = form.press("save", {seconds: "soon", f"{ARGUMENTS}.network": "false"})

    assert "Step 1, call 1, Timeout seconds:</strong> It must be a whole number." in page
    assert form.fields[seconds] == ["soon"]
    form.press("save", {seconds: "90"})
    wanted = {"command": "true", "timeout_seconds": 90, "network": False}
    assert latest(plan).steps[0].calls[0].arguments == wanted


def test_a_list_of_edits_has_fields_and_another_tool_loses_no_argument(propose):
    edits = [{"old_text": old, "new_text": "x"} for old in "12"]
    form = editor(
        plan := propose(exact("a", "update_file", path="a", edits=edits), files={"a": b"123"})
    )
    for tool in ("delete_file", "update_file"):
        form.press("redraw:", {"steps.0.calls.0.tool": f'"{tool}"'})
    form.press(f"remove:{ARGUMENTS}.edits.0")
    form.press(f"add:{ARGUMENTS}.edits")

    form.press("save", {f"{ARGUMENTS}.edits.1.old_text": "3"})

    wanted = [edits[1], {"old_text": "3", "new_text": ""}]
    assert latest(plan).steps[0].calls[0].arguments == {"path": "a", "edits": wanted}


def test_added_and_removed_steps_keep_the_order(propose):
    plan = propose(shell("a", "true"), shell("b", "true", ["a"]), shell("c", "true", ["b"]))
    form = editor(plan, step=2)
    form.press("insert")
    form.press("redraw:", {"steps.1.action": "Help", "steps.1.is_exact": "false"})
    form.press("open:2", {"steps.1.writes": "src/**\r\n\r\n*.md", "steps.1.commands-any": []})
    form.press("remove-step")

    form.press("save")

    steps = latest(plan).steps
    assert [step.depends_on for step in steps] == [[], ["a"], ["added-1"]]
    scope = (steps[1].tools, steps[1].writes, steps[1].commands)
    assert scope == (["execute_command"], ["src/**", "*.md"], [])


def test_a_corrected_value_goes_to_the_reviewer_who_sees_what_is_done(propose, stranger):
    plan = propose(shell("a", "touch a"), shell("b", "test -e {{PLACEHOLDER_file}}", ["a"]))
    get_approved(plan, stranger, values={"file": "b"})
    plan.press("execute", values={"file": "b"})
    assert stranger.browser.get(f"/plans/{plan.id}/edit/").status_code == 404
    form = editor(plan)
    assert form.fields["values.file"] == ["b"]

    form.press("save", {"values.file": "a"})

    page = stranger.browser.get(f"/plans/{plan.chat.plan().id}/review/").text
    assert "Done in version 1" in page and "Edit step" not in page
    assert plan.chat.plan().state()["values"] == {"file": "a"}


def test_an_undo_redraws_the_version_that_kept_the_step(propose):
    plan = propose(shell("a", "touch a"), shell("b", "false", ["a"]))
    plan.press("execute")
    edited = plan.post("edit", goal="Again").json()["id"]
    cursor = plan.chat.context.revision

    plan.chat.call("POST", "/undo")

    update = plan.chat.person.browser.get(f"{plan.chat.url}update/?cursor={cursor}").text
    assert f'hx-target="#plan-{edited}"' in update and "Done in version" not in update


def test_only_its_owner_edits_a_template_and_a_second_tab_is_told(owner, stranger):
    id = imported(owner, NOTE)
    owner.call("PATCH", f"/v1/templates/{id}", {"shared": True})
    form = Form(owner, f"/templates/{id}/edit/")
    assert stranger.browser.get(form.url).status_code == 404
    assert stranger.call("POST", f"/v1/templates/{id}/edit", {"goal": "Mine"}).status_code == 404
    assert owner.call("POST", f"/v1/templates/{id}/edit", {"goal": "New"}).json()["goal"] == "New"

    page = form.press("save", {"steps.0.action": "Typed"})

    assert "edited meanwhile" in page and form.fields["steps.0.action"] == ["Typed"]
    assert exported(owner, id)["plan"]["steps"][0]["action"] == "Do note"


@pytest.mark.parametrize(
    ("original", "typed", "saved"),
    [
        ("a\r\nb\r\n", "a\nnew\nb\n", "a\r\nnew\r\nb\r\n"),
        ("a\nb\r\nc\r\nd", "new\na\nB\nc\nd", "new\r\na\nB\r\nc\r\nd"),
        ("", "a\nb", "a\nb"),
    ],
)
def test_a_changed_text_keeps_its_line_ends(original, typed, saved):
    assert line_ends.restored(typed, original) == saved
