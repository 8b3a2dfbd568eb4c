"""Routes come from the URLconf, so a new one is covered as soon as it exists."""

import json
import re

import pytest
from django.test import Client
from django.urls import URLResolver, get_resolver

from apps.contexts.models import Copy
from apps.inbox.models import Notice
from apps.projects.models import Project
from tests.support import Call, Reply
from tests.support.plans import exact

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
PUBLIC = {
    "/healthz",
    "/readyz",
    "/favicon.ico",
    "/metrics",  # it asks for a token itself
    "/accounts/login/",
    "/accounts/first/<str:code>/",
    "/calendar/feed/<str:secret>.ics",
    "/team/join/<str:code>/",
    "/v1/",
    "/v1/openapi.json",
}
# Enough for any route to get past validation, and on to the question of who is asking.
BODIES = {"messages": {"text": "Hello"}, "refine": {"feedback": "Mine now"}}
BODIES |= {"push": {"branch": "mine"}, "apply": {"tree": "any"}}
BODIES |= {"pull-request": {"title": "Mine"}, "revert": {"path": "plan.txt"}}
BODIES |= {"reviewers": {"username": "stranger"}, "comments": {"text": "Mine"}}
BODIES |= {"plan.txt": {"text": "Mine", "version": "any"}}
BODIES |= {"request-changes": {"text": "Mine"}, "accept-step": {"step_id": "a"}}
BODIES |= {"plans": {"template_id": "0" * 32}, "rewind": {"message_id": 1}}


PLAN = Call(
    "agent_create_plan", goal="Takeover", steps=[exact("a", "delete_file", path="plan.txt")]
)
TASK = Call("task", description="Look", prompt="Task-a")
QUESTION = Call("ask_user", question="Really?")


def routes(resolver, prefix="/"):
    for entry in resolver.url_patterns:
        if isinstance(entry, URLResolver):
            yield from routes(entry, f"{prefix}{entry.pattern}")
        else:
            yield f"{prefix}{entry.pattern}"


ROUTES = {route for route in routes(get_resolver()) if not route.startswith("/admin/")}


@pytest.fixture
def answers(owner, model):
    """Return a function that tries every method on a route, aimed at the owner's things."""
    chat = owner.chat({"plan.txt": b"secret"}, title="Takeover")
    model.say(Reply("Let me check the file.", TASK), Reply(PLAN), Reply(PLAN), Reply(QUESTION))
    model.when("Task-a", Reply("Nothing."))
    for text in ("Read the plan", "Once more", "Any doubts?"):
        chat.ask(text)
    values = {"context_id": chat.id, "path": "plan.txt", "plan_id": chat.plan().id}
    values["rewind_id"] = values["correction_id"] = values["question_id"] = chat.question()["id"]
    values["template_id"] = owner.call("GET", "/v1/templates").json()["items"][0]["id"]
    values["call_id"] = chat.context.runs.values_list("tool_calls", flat=True).first()
    values["child_id"] = chat.context.children.get().pk
    values["message_id"] = chat.context.messages.exclude(hidden=[]).get().pk
    project = Project.objects.create(owner=owner.user, name="Takeover", source="/nowhere")
    values["project_id"] = project.pk
    values["set_up_id"] = project.set_ups.create(started_by=owner.user, status="failed").pk
    values["copy_id"] = Copy.objects.create(owner=owner.user).pk
    schedule = owner.user.schedules.create(template_id=values["template_id"], name="Takeover")
    notice = Notice.objects.create(user=owner.user, kind="failed", text="Takeover")
    values["schedule_id"], values["notice_id"] = schedule.pk, notice.pk
    before = chat.context.revision

    def ask(client, route):
        path = re.sub(r"<(?:\w+:)?(\w+)>", lambda name: str(values.get(name[1], 1)), route)
        body = json.dumps(BODIES.get(path.rpartition("/")[2], {}))
        sent = (
            client.generic(m, f"{path}?path=plan.txt&message_id=1", body, "application/json")
            for m in METHODS
        )
        return [response for response in sent if response.status_code != 405]

    yield ask
    assert chat.context.revision == before
    assert (chat.workspace / "plan.txt").read_bytes() == b"secret"


@pytest.mark.parametrize("other", ["stranger", "administrator"])
def test_nobody_else_finds_a_conversation(answers, request, other):
    person = request.getfixturevalue(other)
    private = {route for route in ROUTES if "context_id" in route or "plan_id" in route}

    assert {route.split("/")[1] for route in private} >= {"contexts", "plans", "v1"}
    for route in private:
        client = person.api if route.startswith("/v1/") else person.browser
        assert {response.status_code for response in answers(client, route)} == {404}, route
    assert person.call("GET", "/v1/contexts").json()["items"] == []
    assert person.call("GET", "/v1/plans").json()["items"] == []
    assert "Takeover" not in person.browser.get("/contexts/search/?q=plan").text
    assert "Takeover" not in person.browser.get("/plans/").text


def test_nobody_but_an_administrator_finds_a_private_project(answers, stranger):
    private = {route for route in ROUTES if re.search("project_id|set_up_id|copy_id", route)}

    assert {route.split("/")[1] for route in private} >= {"projects", "copies", "v1"}
    for route in private:
        client = stranger.api if route.startswith("/v1/") else stranger.browser
        assert {response.status_code for response in answers(client, route)} == {404}, route
    assert stranger.call("GET", "/v1/projects").json()["items"] == []
    assert stranger.call("GET", "/v1/copies").json()["items"] == []
    assert (
        "Takeover" not in stranger.browser.get("/projects/").text + stranger.browser.get("/").text
    )


@pytest.mark.parametrize("other", ["stranger", "administrator"])
def test_nobody_else_finds_a_schedule_or_a_notice(answers, request, other):
    person = request.getfixturevalue(other)
    private = {route for route in ROUTES if re.search("schedule_id|notice_id", route)}

    assert {route.split("/")[1] for route in private} == {"schedules", "inbox", "v1"}
    for route in private:
        client = person.api if route.startswith("/v1/") else person.browser
        assert {response.status_code for response in answers(client, route)} == {404}, route
    for path in ("/schedules/", "/inbox/", "/v1/schedules", "/v1/inbox"):
        assert "Takeover" not in person.browser.get(path).text


def test_everything_but_the_public_routes_needs_a_login(answers):
    for route in ROUTES - PUBLIC:
        found = {(r.status_code, r.get("Location", "")[:16]) for r in answers(Client(), route)}
        expected = (401, "") if route.startswith("/v1/") else (302, "/accounts/login/")
        assert found == {expected}, route


def test_set_up_and_the_team_page_are_for_administrators_not_staff(answers, stranger):
    stranger.user.is_staff = True
    stranger.user.save()
    setup = {route for route in ROUTES if route.startswith(("/setup/", "/team/"))} - PUBLIC

    assert {r.status_code for route in setup for r in answers(stranger.browser, route)} == {404}
