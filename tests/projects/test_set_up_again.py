"""Running a set-up again, after it has failed or the project has changed."""

import pytest

from tests.support.gitserver import put
from tests.support.hosts import fetch
from tests.support.projects import log, pending, prepared, run, started
from tests.support.waiting import eventually

from .steps import stored

pytestmark = pytest.mark.slow


def test_a_failure_is_told_and_never_reused(make, owner, model, mirror):
    project = make(setup=f"touch half-made; {mirror.fetch}; ls missing-file | cat\necho went-on")
    chat = owner.chat(project=project)

    assert "half-made" not in run(chat, model, "ls")
    assert chat.state()["environment_problem"] == "The set-up command ended with exit code 2."
    assert "No such file or directory" in model.requests[-1].text
    assert "No such file or directory" in chat.page() and "went-on" not in log(chat)
    started(owner, project)
    assert len(mirror.requests) == 2
    eventually(lambda: not stored(), "the failed set-ups' files to go")


def test_it_can_be_run_again_for_a_conversation_that_has_worked_on(make, owner, model):
    chat = owner.chat(project=(project := make(setup="false")))
    run(chat, model, "echo mine > app.py; mkdir -p .venv/bin; touch .venv/{pyvenv.cfg,broken}")
    run(chat, model, "mkdir node_modules; touch node_modules/broken")
    setup = "echo theirs > app.py; mkdir -p .venv/bin node_modules; touch .venv/pyvenv.cfg"
    owner.call("PATCH", f"/v1/projects/{project}", {"setup": setup})

    assert chat.call("POST", "/setup").status_code == 202

    assert run(chat, model, "cat app.py; ls .venv; ls node_modules") == "mine\nbin\npyvenv.cfg\n"
    assert (chat.state()["environment"], pending(chat)) == ("ready", ["app.py"])


def test_conversations_that_run_it_again_share_the_result(make, owner, mirror):
    project = make(setup="false")
    chats = [started(owner, project), started(owner, project)]
    owner.call("PATCH", f"/v1/projects/{project}", {"setup": mirror.fetch})

    for chat in chats:
        chat.call("POST", "/setup")
        assert prepared(chat)["environment"] == "ready"

    assert len(mirror.requests) == 1


def test_a_new_command_is_offered_and_the_model_is_told_of_the_one_that_ran(make, owner, model):
    chat = started(owner, project := make(setup="touch first"))
    owner.call("PATCH", f"/v1/projects/{project}", {"setup": "touch second"})

    chat.ask("Hello.")
    assert "touch first" in model.requests[0].text and "touch second" not in model.requests[0].text
    assert "Run it for this conversation" in chat.page()
    owner.press(f"{chat.url}project/set-up/")

    assert run(chat, model, "ls second") == "second\n"
    assert "Run it for this conversation" not in chat.page()


def test_an_environment_from_other_lock_files_says_so(make, owner, source, model):
    chat = owner.chat(source=f"{source}/")
    put(source, {"requirements.txt": "newer\n"})

    owner.press(f"{chat.url}project/{make(setup='true')}/")

    assert prepared(chat)["environment"] == "ready"
    chat.ask("Hello.")
    assert all("which differ from" in text for text in (chat.page(), model.requests[0].text))


def test_a_conversation_gets_nothing_from_a_projects_new_source(make, owner, source):
    chat = started(owner, project := make(setup="false"))
    other = put(source.with_name("other"), {"a": ""})
    owner.call("PATCH", f"/v1/projects/{project}", {"source": str(other), "setup": "true"})

    assert "another source" in chat.call("POST", "/setup").json()["error"]


@pytest.mark.parametrize("ending", ["", "|| true"])
def test_a_refused_host_is_named_and_one_press_allows_it_and_runs_again(
    make, owner, company_proxy, ending
):
    chat = started(owner, make(setup=f"{fetch('http://mirror.test/')} > package {ending}"))
    assert 'name="host" value="mirror.test"' in chat.page()
    assert company_proxy.requests == []

    assert owner.press(f"{chat.url}project/set-up/hosts/", host="mirror.test").status_code == 204

    assert prepared(chat)["environment"] == "ready"
    assert chat.file("package") == "from-outside"
