"""Plans, as a script writes them and as a user of the API sees them."""

from apps.plans.models import Plan

from .replies import Call


def call(tool, **arguments):
    return {"tool": tool, "arguments": arguments}


def exact(id, tool, after=(), **arguments):
    """A step of one call, which depends on nothing but `after`."""
    calls = [call(tool, **arguments)]
    return {"id": id, "action": f"Do {id}", "depends_on": list(after), "calls": calls}


def shell(id, command, after=()):
    return exact(id, "execute_command", after, command=command, timeout_seconds=15)


def delegated(id, *tools, after=(), **fields):
    """An agent step, whose sub-agent is scripted with `model.when(f"Task-{id}", …)`."""
    step = {"id": id, "action": f"Task-{id}", "depends_on": list(after), "tools": list(tools)}
    return step | fields


def plan_call(*steps, goal="Tidy the project", **fields):
    return Call("agent_create_plan", goal=goal, steps=list(steps), **fields)


class PlanCard:
    def __init__(self, chat, id):
        self.chat, self.id, self.path = chat, id, f"/v1/plans/{id}"

    def state(self):
        return self.chat.person.call("GET", self.path).json()

    def steps(self, field="status"):
        return {step["id"]: step[field] for step in self.state()["steps"]}

    def post(self, action, **body):
        return self.chat.person.call("POST", f"{self.path}/{action}", body)

    def press(self, action, **body):
        """Do it, wait until the conversation rests, and return the plan's status."""
        response = self.post(action, **body)
        assert response.status_code == 202, response.content
        self.chat.wait()
        return Plan.objects.get(pk=self.id).status
