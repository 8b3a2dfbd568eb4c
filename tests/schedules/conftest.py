import json

import pytest

from apps.workers import scheduling
from tests.projects.conftest import make, source  # noqa: F401
from tests.support.plans import exact

from .steps import Scheduled

WRITE = exact("write", "create_file", path="{{PLACEHOLDER_file}}", content="Hello")


@pytest.fixture(autouse=True)
def no_sweeps(monkeypatch):
    """Tests sweep for themselves, so that they decide the order of events."""
    monkeypatch.setattr(scheduling, "SWEEP_SECONDS", 3600)


@pytest.fixture
def template(owner):
    def template(*steps, by=owner):
        plan = {"goal": "Greet", "steps": list(steps or [WRITE])}
        file = {"format": "agentchat-template", "version": 1, "name": "Greet", "plan": plan}
        response = by.call("POST", "/v1/templates/import", json.dumps(file).encode())
        assert response.status_code == 201, response.content
        by.call("PATCH", f"/v1/templates/{response.json()['id']}", {"shared": True})
        return response.json()["id"]

    return template


@pytest.fixture
def body(template, make):  # noqa: F811
    def body(*steps, **fields):
        return {
            "template_id": fields.pop("template_id", None) or template(*steps),
            "project": fields.pop("project", None) or make(),
            "cron": "0 3 * * *",
            "values": {} if steps else {"file": "hello.txt"},
        } | fields

    return body


@pytest.fixture
def schedule(owner, body):
    def schedule(*steps, **fields):
        response = owner.call("POST", "/v1/schedules", body(*steps, **fields))
        assert response.status_code == 201, response.content
        return Scheduled(owner, response.json()["id"])

    return schedule
