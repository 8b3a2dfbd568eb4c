"""What a user of the API does with templates."""

import json

from tests.support.plans import PlanCard, exact

NOTE = exact("note", "create_file", path="note.txt", content="{{PLACEHOLDER_note}}")


def file_of(*steps, name="Chores", **fields):
    plan = {"goal": "Do the chores", "steps": list(steps)}
    data = {"format": "agentchat-template", "version": 1, "name": name, "plan": plan}
    return json.dumps(data | fields, ensure_ascii=False, indent=1)


def imported(person, *steps, **fields):
    response = person.call("POST", "/v1/templates/import", file_of(*steps, **fields).encode())
    assert response.status_code == 201, response.content
    return response.json()["id"]


def save(plan, **fields):
    return plan.chat.person.call(
        "POST", "/v1/templates", {"plan_id": plan.id, "name": "Mine"} | fields
    )


def exported(person, id):
    return person.call("GET", f"/v1/templates/{id}/export").json()


def listed(person):
    return {t["name"]: t for t in person.call("GET", "/v1/templates").json()["items"]}


def use(chat, id):
    response = chat.call("POST", "/plans", {"template_id": id})
    assert response.status_code == 201, response.content
    return PlanCard(chat, response.json()["id"])
