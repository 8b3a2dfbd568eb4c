"""A user and their conversations, over HTTP, in requests that both versions take."""

import json

from tests.support import Call, Reply
from tests.support.chat import PASSWORD
from tests.support.plans import plan_call
from tests.support.waiting import eventually
from tests.workers.visitor import Visitor


class User:
    """`call` sends only a token, and `page` only the cookies of one login."""

    def __init__(self, product, model, name, token):
        self.model, self.headers = model, {"Authorization": f"Bearer {token}"}
        self.client, self.browser = Visitor(product), Visitor(product)
        self.browser.request("GET", "/accounts/login/")
        self.browser.submit("/accounts/login/", username=name, password=PASSWORD)

    def call(self, method, path, body=None):
        data = json.dumps(body) if isinstance(body, dict) else body
        return self.client.request(method, f"/v1{path}", data and data.encode(), self.headers)

    def api(self, method, path, body=None):
        answer = self.call(method, path, body)
        assert answer.status < 300, answer.text
        return json.loads(answer.text or "null")

    def page(self, path):
        answer = self.browser.request("GET", path)
        assert answer.status == 200, path
        assert 'action="/accounts/login/' not in answer.text
        return answer.text

    def chat(self, files=(), **fields):
        chat = Chat(self, self.api("POST", "/contexts", fields)["id"])
        for path, text in dict(files).items():
            self.api("PUT", f"{chat.path}/files/{path}", text)
        return chat

    def propose(self, *steps):
        chat = self.chat(role="planner")
        assert chat.ask("Work it out.", Reply(plan_call(*steps)))["status"] == "waiting"
        return chat.plan()


class Chat:
    def __init__(self, user, id):
        self.user, self.id, self.path = user, id, f"/contexts/{id}"

    def get(self, path=""):
        return self.user.api("GET", self.path + path)

    def post(self, path, **body):
        return self.user.api("POST", self.path + path, body)

    def page(self, path=""):
        return self.user.page(f"{self.path}/{path}")

    def file(self, path):
        answer = self.user.call("GET", f"{self.path}/files/{path}")
        return None if answer.status == 404 else answer.text

    def settle(self):
        eventually(lambda: self.get()["status"] != "running", "the run to pause or end", 60)
        return self.get()

    def ask(self, text, *replies, **fields):
        self.user.model.say(*replies)
        self.post("/messages", text=text, **fields)
        return self.settle()

    def answer(self, value, *replies):
        [question] = self.get()["questions"]
        return self.ask(value, *replies, question_id=question["id"])

    def do(self, *calls):
        """Have the agent make these calls in one turn."""
        assert self.ask("Go on.", Reply(*calls))["outcome"] == "completed"
        assert not [each for each in self.user.model.requests[-1].results if each.get("is_error")]

    def messages(self, speaker="assistant", type="text"):
        items = self.get("/messages")["items"]
        return [each for each in items if (each["speaker"], each["type"]) == (speaker, type)]

    def replies(self):
        return [text for each in self.messages() if (text := each["text"].strip())]

    def plan(self):
        return Plan(self, self.messages(type="plan")[-1]["plan_id"])


class Plan:
    def __init__(self, chat, id):
        self.chat, self.id, self.path = chat, id, f"/plans/{id}"

    def get(self):
        return self.chat.user.api("GET", self.path)

    def post(self, action, **body):
        return self.chat.user.api("POST", f"{self.path}/{action}", body)

    def press(self, action, **body):
        """Do it, wait until the conversation rests, and return the plan's status."""
        self.post(action, **body)
        self.chat.settle()
        return self.get()["status"]


def create(path, content):
    return Call("create_file", path=path, content=content)


def edit(path, old, new):
    return Call("update_file", path=path, old_text=old, new_text=new)
