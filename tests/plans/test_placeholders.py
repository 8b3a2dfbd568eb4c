from zoneinfo import ZoneInfo

import pytest

from apps.connectors.schemas import mend
from apps.errors import Refusal
from apps.plans.models import Step
from apps.plans.placeholders import marks, values
from tests.support import Call, Reply
from tests.support.plans import delegated, exact, plan_call, shell


def mark(name):
    return "{{PLACEHOLDER_" + name + "}}"


NOTE = exact("note", "create_file", path=f"{mark('name')}.txt", content=mark("text"))
MEETING = {
    "title": mark("title"),
    "startTime": mark("start"),
    "duration": mark("length"),
    "attendees": ["chair@example.com", mark("guests")],
}
TYPED = {
    "title": " Review ",
    "start": "22 March 2027 2pm",
    "length": "1h30",
    "guests": "A <a@example.com>; b@example.com",
}


def test_values_take_the_schemas_types_and_the_users_zone(propose, owner):
    owner.user.timezone = "Europe/Berlin"
    owner.user.save()
    plan = propose(exact("book", "create_calendar_event", **MEETING))
    types = {field["name"]: field["schema"]["type"] for field in plan.state()["placeholders"]}
    assert types == {"title": "string", "start": "string", "length": "integer", "guests": "array"}

    assert plan.press("execute", values=TYPED) == "completed"

    assert plan.steps("calls")["book"][0]["arguments"] == {
        "title": "Review",
        "startTime": "2027-03-22T14:00:00+01:00",
        "duration": 90,
        "attendees": ["chair@example.com", "a@example.com", "b@example.com"],
    }


def test_each_bad_value_is_named_and_nothing_runs(propose):
    plan = propose(exact("book", "create_calendar_event", **MEETING))
    bad = {"title": mark("title"), "start": "03/04/2027 14:00", "length": 0, "extra": "x"}

    refusal = plan.post("execute", values=bad)

    assert refusal.status_code == 400
    assert refusal.json()["fields"].keys() == {"title", "start", "length", "guests", "extra"}
    assert "ambiguous" in refusal.json()["fields"]["start"]
    assert plan.state()["status"] == "proposed"
    assert plan.steps("calls")["book"][0]["arguments"] == MEETING


def test_one_name_is_one_field_and_values_stay_text(propose, model):
    typed = f'it\'s "x" $(touch hacked) {mark("name")} \\1 \0'
    plan = propose(
        NOTE | {"check": f"test -e {mark('name')}.txt"},
        shell("echo", f"printf %s {mark('text')} > b.txt"),
        delegated("tell", action=f"Task-tell {mark('name')} about it"),
    )
    assert [field["name"] for field in plan.state()["placeholders"]] == ["name", "text"]

    assert plan.press("execute", values={"name": "a b", "text": typed}) == "completed"

    assert plan.chat.file("a b.txt") == plan.chat.file("b.txt") == typed.replace("\0", "\ufffd")
    assert plan.chat.file("hacked") is None
    assert "Task-tell a b about it" in model.requests[1].opening


def refused(plan, **given):
    response = plan.post("execute", values=given)
    assert (response.status_code, plan.state()["status"]) == (400, "proposed")
    return response.json()["fields"]


def test_a_value_that_could_be_code_or_an_option_is_refused(propose):
    plan = propose(
        shell("a", f"make greet NAME={mark('name')}") | {"check": f"git log {mark('since')}"},
        delegated("b", "execute_command", commands=[f"pytest {mark('test')}"]),
    )
    errors = refused(plan, name="a; touch ran", since="--output=app.py", test="a;rm")
    assert "“;”" in errors["name"]
    assert "for an option" in errors["since"]
    assert "“;”" in errors["test"]


def test_a_value_cannot_widen_what_a_step_may_change(propose):
    plan = propose(delegated("a", "create_file", writes=[mark("x"), f"{{a,{mark('y')}}}/*.md"]))
    for wider in ("**", "{a,b}", "[a-z]", ".", "/", "a/..", "~/a", "!a", ".git/config"):
        assert refused(plan, x=wider, y="b").keys() == {"x"}
    assert refused(plan, x="a,b", y="b,c").keys() == {"y"}

    plan.press("execute", values={"x": "my notes.md", "y": "b"})

    assert plan.steps("writes")["a"] == ["my notes.md", "{a,b}/*.md"]


def test_a_path_that_must_fail_is_refused(propose):
    plan = propose(
        exact("a", "create_file", path=mark("new"), content="x"),
        exact("b", "read_file", ["a"], path=f"{mark('folder')}/{mark('name')}"),
        exact("c", "list_dir", ["a"], path=mark("listed")),
    )
    good = {"new": "/sandbox/workspace/a/b", "folder": f"{plan.chat.workspace}/a", "name": "b"}
    good["listed"] = "a/"
    for path in ("/notes/a", "../a", "~/a", "a/.GIT/b", "a/", ".", "a" * 256, "a\0b", "\ud800"):
        assert refused(plan, **good | {"new": path}).keys() == {"new"}
    assert refused(plan, **good | {"folder": "/etc"}).keys() == {"folder"}
    assert refused(plan, **good | {"name": "b/", "listed": ".."}).keys() == {"name", "listed"}

    assert plan.press("execute", values=good) == "completed"


def test_a_plan_proposed_under_laxer_rules_is_refused_on_the_form(propose):
    plan = propose(shell("a", f"echo {mark('x')}"))
    step = Step.objects.get()
    step.spec_json = step.spec_json.replace("echo", "uv run")
    step.save()
    assert "Refine the plan" in refused(plan, x="a")["x"]


def test_a_step_that_is_left_out_needs_no_values(propose):
    plan = propose(NOTE, shell("flaky", "test -e go"), shell("next", f"echo {mark('x')}", ["note"]))
    assert plan.press("execute", skip=["note"]) == "failed"
    plan.press("resume")
    assert plan.steps() == {"note": "skipped", "flaky": "failed", "next": "skipped"}


def test_such_text_in_a_real_file_can_be_found_changed_and_kept(owner, model):
    chat = owner.chat({"t.txt": f"Dear {mark('who')}\n".encode()})
    edit = Call(
        "update_file", path="t.txt", old_text=f"Dear {mark('who')}", new_text=f"Hi {mark('who')}"
    )
    model.say(Reply(Call("search", pattern=mark("who"))), Reply(edit))
    chat.ask("Reword it.")
    assert "t.txt:1" in model.requests[1].results[0]["text"]
    (field,) = chat.plan().state()["placeholders"]

    chat.plan().press("execute", values={"who": field["keep"]})

    assert chat.file("t.txt") == f"Hi {mark('who')}\n"


def test_in_several_edits_only_the_new_text_has_placeholders(owner, model):
    chat = owner.chat({"t.txt": f"Dear {mark('who')}, bye".encode()})
    edits = [
        {"old_text": mark("who"), "new_text": mark("name")},
        {"old_text": "bye", "new_text": f"from {mark('me')}"},
    ]
    model.say(Reply(Call("update_file", path="t.txt", edits=edits)))
    chat.ask("Reword it.")
    name, me = chat.plan().state()["placeholders"]
    assert (name["name"], me["name"]) == ("name", "me")

    chat.plan().press("execute", values={"name": "Ann", "me": me["keep"]})

    assert chat.file("t.txt") == f"Dear Ann, from {mark('me')}"


@pytest.mark.parametrize(
    ("step", "fault"),
    [
        (shell("a", f"eval {mark('x')}"), "literal text"),
        (NOTE | {"check": f"sh -c {mark('x')}"}, "literal text"),
        (delegated("a", "execute_command", commands=[mark("x")]), "literal text"),
        (exact("a", "create_file", path=mark("x")), "content"),
        (exact("a", "update_file", path=mark("x"), old_text="a"), "new_text"),
        (exact("a", "update_file", path="a", edits=[mark("x")]), "edits"),
        (exact("a", "list_dir", folder=mark("x")), "folder"),
        (exact("a", "list_dir", **{mark("x"): "."}), "an argument's name"),
        (shell("a", "echo " + " ".join(mark(str(n)) for n in range(51))), "limit is 50"),
    ],
)
def test_a_plan_that_no_values_could_mend_goes_back(owner, model, step, fault):
    model.say(Reply(plan_call(step)))
    assert owner.chat(role="planner").ask("Go.")["status"] == "idle"
    assert fault in model.requests[1].results[0]["text"]


@pytest.mark.parametrize(
    ("role", "call"),
    [
        ("planner", Call("create_calendar_event", **MEETING)),
        ("actor", Call("read_file", path=mark("file"))),
    ],
)
def test_a_direct_call_becomes_a_form_with_no_further_model_call(owner, model, role, call):
    chat = owner.chat(autonomy="auto", role=role)
    model.say(Reply(Call("list_dir"), call, Call("create_file", path="a", content="x")))

    assert chat.ask("Do it.")["status"] == "waiting"

    assert chat.plan().state()["tools_needed"] == [call.name]
    assert (len(model.requests), chat.file("a")) == (1, None)
    assert chat.ask("Never mind.")["outcome"] == "completed"


def test_a_sub_agent_runs_nothing_unfilled_unless_a_person_keeps_it(propose, model):
    plan = propose(delegated("a", "create_file"), autonomy="auto")
    unfilled = Call("create_file", path=mark("x"), content="x")
    model.when("Task-a", Reply(unfilled, Call("create_file", path="t", content=mark("x"))))
    plan.press("execute")

    plan.chat.answer("allow")

    assert [path.name for path in plan.chat.workspace.iterdir()] == ["t"]
    assert "ask_user" in model.requests[2].results[0]["text"]


SCHEMA = {
    "$defs": {"Size": {"enum": ["Small", 2]}},
    "properties": {
        "size": {"anyOf": [{"type": "null"}, {"$ref": "#/$defs/Size"}]},
        "urgent": {"type": ["boolean", "null"]},
        "ratio": {"type": "number"},
        "wait_seconds": {"type": "integer"},
        "due": {"type": "string", "format": "date"},
        "tags": {"type": "array", "items": {"type": "integer"}},
        "extra": {"type": "object"},
        "inner": {"properties": {"to": {"type": "string", "format": "email"}}},
    },
}


def fill(arguments, given):
    schema = mend(SCHEMA)  # as every provider's is
    return marks.replaced("t", arguments, schema, lambda u: values.read(given, u, ZoneInfo("UTC")))


@pytest.mark.parametrize(
    ("name", "given", "value"),
    [
        ("size", "small", "Small"),
        ("size", "2", 2),
        ("urgent", "Yes", True),
        ("urgent", False, False),
        ("ratio", "1,5", 1.5),
        ("wait_seconds", "2 min", 120),
        ("due", "22 Mar 2027", "2027-03-22"),
        ("tags", "1, 2", [1, 2]),
        ("tags", [1, "2"], [1, 2]),
        ("extra", '{"a": [1]}', {"a": [1]}),
        ("unknown", 7, 7),
    ],
)
def test_a_providers_schema_decides_the_type(name, given, value):
    assert fill({name: mark("v")}, given) == {name: value}


def test_a_nested_value_has_its_own_schema():
    assert fill({"inner": {"to": mark("v")}}, "A <a@example.com>") == {
        "inner": {"to": "a@example.com"}
    }


@pytest.mark.parametrize(
    ("name", "given"), [("size", "Huge"), ("tags", "1.5"), ("extra", "{"), ("ratio", True)]
)
def test_a_value_of_the_wrong_type_is_refused(name, given):
    with pytest.raises(Refusal):
        fill({name: mark("v")}, given)


def test_a_waiting_plan_cannot_be_given_a_make_target(propose):
    step = exact("a", "execute_command", command="make greet NAME={{PLACEHOLDER_x}}")
    plan = propose(step, files={"Makefile": b"clean:\n\ttouch ran\n"})
    # An earlier release accepted such a plan.
    stored = Step.objects.get(plan=plan.id)
    stored.spec_json = stored.spec_json.replace("greet NAME=", "")
    stored.save()

    response = plan.post("execute", values={"x": "clean"})

    assert response.status_code == 400
    assert "would choose what make runs" in response.text
    assert plan.chat.file("ran") is None
