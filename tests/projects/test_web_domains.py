"""The domains to which a project limits web search and fetch."""

import pytest

from apps.audit.models import Record
from apps.errors import Refusal
from apps.installation import web_tools
from apps.projects import values


def test_domains_are_read_as_people_type_them():
    typed = "https://Docs.Python.org/, *.example.com; .example.com\n bücher.de. x.org:443"
    expected = ["docs.python.org", "example.com", "xn--bcher-kva.de", "x.org"]
    assert values.web_domains(values.entries(typed)) == expected


@pytest.mark.parametrize(
    ("typed", "problem"),
    [
        ("github.com/acme", "has a path"),
        ("localhost", "not a public domain"),
        ("*.com", "not a public domain"),
        ("8.8.8.8", "not a public domain"),
        ("example.com:8080", "not a public domain"),
        ("*", "not a domain"),
        ("me:secret@example.com", "“example.com” is not a domain"),
    ],
)
def test_what_is_no_domain_is_refused(typed, problem):
    with pytest.raises(Refusal, match=problem):
        values.web_domains([typed])


@pytest.mark.slow
def test_a_change_limits_the_next_request_even_of_a_colleague(owner, stranger, model, source):
    web_tools.allow(True)
    fields = {"name": "Shop", "source": str(source), "shared": True}
    project = owner.call("POST", "/v1/projects", fields).json()["id"]
    path, chat = f"/v1/projects/{project}", stranger.chat(project=project)
    chat.ask("Hello.")
    assert stranger.call("PATCH", path, {"web_domains": ["x.org"]}).status_code == 404
    owner.press(f"/projects/{project}/", **fields, web_domains="Python.org")
    assert owner.call("GET", path).json()["web_domains"] == ["python.org"]
    chat.ask("Hello again.")
    owner.call("PATCH", path, {"web_domains": ["x.org"], "shared": False})
    chat.ask("And again.")
    owner.call("PATCH", path, {"name": "Old shop"})
    assert owner.call("DELETE", path).status_code == 204
    chat.ask("The project is gone.")

    sent = [[tool.get("allowed_domains") for tool in r.body["tools"][-2:]] for r in model.requests]
    assert sent == [[None] * 2, [["python.org"]] * 2, [["x.org"]] * 2, [["x.org"]] * 2]
    first, second = Record.objects.filter(action=Record.Action.SET_WEB_DOMAINS).order_by("pk")
    assert "Before: Any" in first.details
    assert (second.subject, "Before: python.org" in second.details) == ("x.org", True)
