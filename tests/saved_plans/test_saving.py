from apps.saved_plans import services
from tests.saved_plans.steps import NOTE, exported, file_of, imported, listed, save, use
from tests.support import Reply
from tests.support.plans import call, delegated, exact, shell


def test_chosen_values_become_fields_and_filled_ones_are_not_kept(propose, owner, model):
    write = exact("log", "create_file", path="v1.2/log.txt", content="1.2, not 1.25 or 11.2")
    mend = exact("mend", "update_file", ["log"], path="v1.2/log.txt", old_text="not", new_text="no")
    echo = shell("echo", 'echo "1.2 is out" > out.txt')
    plan = propose(NOTE, write, mend, echo)
    assert "v1.2/log.txt" in owner.browser.get(f"/templates/save/{plan.id}/").text
    model.say(Reply("Done."))
    assert plan.press("execute", values={"note": "hunter2"}, skip=["echo"]) == "completed"
    chosen = [{"name": "version", "value": "1.2"}, {"name": "note 2", "value": "note"}]
    chosen.append({"name": "limit", "value": 15, "argument": "timeout_seconds"})

    template = save(plan, placeholders=chosen).json()

    assert set(template["placeholders"]) == {"note", "note 2", "version", "limit"}
    assert "hunter2" not in str(exported(owner, template["id"]))
    assert plan.chat.call("DELETE").status_code == 204
    again = use(chat := owner.chat(), template["id"])
    values = {"note": "hi", "note 2": "memo", "version": "$(2)", "limit": "1 min"}
    assert again.press("execute", values=values) == "completed"
    assert (chat.file("memo.txt"), chat.file("out.txt")) == ("hi", "$(2) is out\n")
    assert chat.file("v$(2)/log.txt") == "$(2), no 1.25 or 11.2"


def test_a_choice_that_cannot_work_is_refused_with_its_cause(propose, owner):
    mend = exact("mend", "update_file", path="a.txt", old_text="before", new_text="after")
    steps = NOTE, mend, shell("run", "make test"), delegated("look", "read_file")
    plan = propose(*steps, files={"a.txt": b"before"})
    before = listed(owner)

    for name, value, cause in [
        ("old", "before", "no step acts on it"),
        ("goal", "Tidy", "no step acts on it"),
        ("program", "make", "program is not fixed"),
        ("note", "after", "Two placeholders are named “note”"),
        ("a{b", "after", "without braces"),
        ("", "after", "needs a name"),
        ("blank", " ", "has no value"),
    ]:
        response = save(plan, placeholders=[{"name": name, "value": value}])
        assert (response.status_code, cause in response.json()["error"]) == (400, True), cause
    assert "no name" in save(plan, name=" ").json()["error"]
    assert listed(owner) == before


def test_a_shared_template_is_the_teams_to_use_and_its_owners_to_change(owner, stranger):
    path, theirs = f"/v1/templates/{(id := imported(owner, NOTE))}", stranger.chat()

    def sight():
        pages = (f"/templates/{id}/", f"/templates/{id}/export/")
        return {
            stranger.call("GET", path).status_code,
            stranger.call("GET", f"{path}/export").status_code,
            *(stranger.browser.get(page).status_code for page in pages),
            stranger.press(f"/templates/{id}/use/?context={theirs.id}").status_code,
            200 if "Chores" in listed(stranger) else 404,
            200 if id in stranger.browser.get("/templates/").text else 404,
        }

    assert sight() == {404}
    owner.call("PATCH", path, {"shared": True})
    assert sight() == {200}
    changes = [stranger.call("PATCH", path, {"name": "Mine"}), stranger.call("DELETE", path)]
    changes += [stranger.press(f"/templates/{id}/{a}/", name="Mine") for a in ("change", "delete")]
    changes.append(owner.press(f"/templates/{id}/use/?context={theirs.id}"))
    assert {response.status_code for response in changes} == {404}
    owner.press(f"/templates/{id}/change/", name="Chores 2")
    assert (listed(owner)["Chores 2"]["shared"], sight()) == (False, {404})
    assert owner.call("DELETE", path).status_code == 204
    assert "Chores 2" not in listed(owner)
    assert theirs.plan().press("execute", values={"note": "kept"}) == "completed"


def test_an_administrator_removes_what_someone_has_shared(owner, administrator):
    shared, private = imported(owner, NOTE), imported(owner, NOTE, name="Diary")
    owner.call("PATCH", f"/v1/templates/{shared}", {"shared": True})
    url, browser = "/admin/saved_plans/template/", administrator.browser
    assert "Chores" in (page := browser.get(url).text) and "Diary" not in page
    assert "note.txt" in browser.get(f"{url}{shared}/change/").text

    ticked = {"action": "delete_selected", "_selected_action": [shared, private], "post": "yes"}
    browser.post(url, ticked)

    assert {"Chores", "Diary"}.intersection(listed(owner)) == {"Diary"}


def test_a_file_comes_back_the_same_however_it_was_saved(owner, stranger):
    step = {"action": "Grüße 日本", "calls": [call("notes__add", text="{{PLACEHOLDER_text}}")]}
    id = imported(owner, step)
    text = owner.call("GET", f"/v1/templates/{id}/export").content.decode()

    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be"):
        content = text.replace("\n", "\r\n").encode(encoding)
        copy = stranger.call("POST", "/v1/templates/import", content).json()
        assert (exported(stranger, copy["id"]), copy["shared"]) == (exported(owner, id), False)


def test_a_bad_file_is_refused_with_its_cause(owner, monkeypatch):
    good, large = file_of(NOTE), exact("a", "create_file", path="a", content="x" * 100_000)

    for text, status, cause in [
        ("", 400, "is empty"),
        (good[:-20], 400, "not JSON"),
        ("[" * 100_000, 400, "too deep"),
        ("ï»¿" + file_of(NOTE, name="Café"), 400, "save it as UTF-8"),  # a BOM that lies
        ("[]", 400, "not a template"),
        (file_of(NOTE, version="2"), 400, "Upgrade agentchat"),
        (file_of(NOTE, name=None), 400, "needs a “name”"),
        (good.replace('"path"', '"path": "b", "path"'), 400, "'path' twice"),
        (file_of(), 400, "no steps"),
        (file_of(NOTE | {"call": []}), 400, "steps.0.call"),
        (file_of(exact("a", "create_fil")), 400, "unknown tool 'create_fil'"),
        (file_of(exact("a", "list_dir", ["a"])), 400, "cycle"),
        (file_of(shell("a", "eval {{PLACEHOLDER_x}}")), 400, "uses eval"),
        (file_of(large), 413, "can have 100,000"),
        (good + " " * 2**21, 413, "larger than 2 MB"),
    ]:
        response = owner.call("POST", "/v1/templates/import", text.encode("cp1252"))
        assert (response.status_code, cause in response.json()["error"]) == (status, True), cause
    monkeypatch.setattr(services, "MAX_PER_USER", 1)
    imported(owner, NOTE)
    assert "the limit" in owner.call("POST", "/v1/templates/import", good.encode()).json()["error"]
