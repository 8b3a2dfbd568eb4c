"""A user of the JSON API, in the test's own process."""

from uuid import UUID

from django.conf import settings
from django.contrib import auth
from django.contrib.sessions.backends.db import SessionStore
from django.db import connection
from django.test import Client

from apps.accounts.models import User
from apps.accounts.services import create_token
from apps.contexts.models import Context

from .plans import PlanCard
from .waiting import eventually

PASSWORD = "correct-horse-battery"


class Person:
    """`api` sends a token; `browser` has a session."""

    def __init__(self, name, **fields):
        self.user = User.objects.create_user(name, password=PASSWORD, **fields)
        self.api = Client(headers={"Authorization": f"Bearer {create_token(self.user, 'tests')}"})
        self.browser = Client()
        # What force_login leaves behind, at a third of its cost.
        session = SessionStore()
        session[auth.SESSION_KEY] = str(self.user.pk)
        session[auth.BACKEND_SESSION_KEY] = "django.contrib.auth.backends.ModelBackend"
        session[auth.HASH_SESSION_KEY] = self.user.get_session_auth_hash()
        session.create()
        self.browser.cookies[settings.SESSION_COOKIE_NAME] = session.session_key

    def call(self, method, path, body=None):
        send = getattr(self.api, method.lower())
        if method == "GET":
            return send(path)
        kind = "application/octet-stream" if isinstance(body, bytes) else "application/json"
        return send(path, {} if body is None else body, content_type=kind)

    def press(self, path, **fields):
        """Post a form as htmx does."""
        return self.browser.post(path, fields, headers={"HX-Request": "true"})

    def chat(self, files=None, **fields):
        response = self.call("POST", "/v1/contexts", fields)
        assert response.status_code == 201, response.content
        chat = Chat(self, response.json()["id"])
        for path, content in (files or {}).items():
            assert chat.call("PUT", f"/files/{path}", content).status_code == 204
        return chat


class Chat:
    def __init__(self, person, id):
        self.person, self.id = person, id
        self.path, self.url = f"/v1/contexts/{id}", f"/contexts/{id}/"

    @property
    def context(self):
        return Context.objects.get(pk=self.id)

    @property
    def workspace(self):
        return self.context.workspace.root

    def call(self, method, path="", body=None):
        return self.person.call(method, self.path + path, body)

    def state(self):
        return self.call("GET").json()

    def page(self):
        return self.person.browser.get(self.url).text

    def send(self, text, **fields):
        response = self.call("POST", "/messages", {"text": text, **fields})
        assert response.status_code == 202, response.content

    def is_running(self):
        """Asked without the API or the ORM, whose work would hold up the loop in this process."""
        with connection.cursor() as cursor:
            busy = (
                "SELECT 1 FROM runs_run WHERE context_id = %s AND status IN ('queued', 'running')"
            )
            cursor.execute(busy, [UUID(self.id).hex])
            return bool(cursor.fetchone())

    def wait(self, seconds=20):
        eventually(lambda: not self.is_running(), "the run to pause or end", seconds)

    def settle(self, seconds=20):
        self.wait(seconds)
        return self.state()

    def ask(self, text, **fields):
        self.send(text, **fields)
        return self.settle()

    def question(self):
        return eventually(lambda: self.state()["questions"], "a question")[0]

    def answer(self, value):
        return self.ask(value, question_id=self.question()["id"])

    def plans(self):
        return [PlanCard(self, message["plan_id"]) for message in self.messages(type="plan")]

    def plan(self):
        return self.plans()[-1]

    def file(self, path):
        file = self.workspace / path
        return file.read_text() if file.exists() else None

    def stop(self):
        assert self.call("POST", "/stop").status_code == 202
        return self.settle()

    def messages(self, speaker="assistant", type="text"):
        everything = self.call("GET", "/messages").json()["items"]
        return [m for m in everything if (m["speaker"], m["type"]) == (speaker, type)]

    def shown(self):
        return [text for m in self.messages() if (text := m["text"].strip())]

    def notices(self):
        return [message["text"] for message in self.messages(speaker="system")]
