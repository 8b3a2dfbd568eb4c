import json
import os
import secrets

from django.forms import model_to_dict

from apps.connectors.tools import for_user
from apps.tools import call
from apps.tools.base import Environment
from tests.support.chat import Person


class Member(Person):
    """Uses the connections page, and calls tools as the agent does."""

    def __init__(self, name, runner, workspace, **fields):
        super().__init__(name, **fields)
        self.secret = secrets.token_hex(8)
        self.token = f'good/{self.secret}"+{name[0]}'
        self._runner = runner
        self._environment = Environment(workspace, workspace.logs / "log", user_id=self.user.pk)

    def act(self, action, provider, **fields):
        return self.press(f"/connections/{provider.pk}/{action}/", **fields)

    def connect(self, provider):
        response = self.act("connect", provider, credential=self.token)
        assert response.status_code == 200, response.text
        return response

    def page(self):
        return self.browser.get("/connections/").text

    def tools(self):
        return {tool.name: tool for tool in for_user(self.user.pk)}

    def start(self, tool, **arguments):
        """Return the call as a coroutine."""
        tool = self.tools()[tool] if isinstance(tool, str) else tool
        return call(tool, arguments, self._environment)

    def use(self, tool, **arguments):
        return self._runner.run(self.start(tool, **arguments))

    def about(self, provider="notes"):
        result = self.use(f"{provider}__about")
        assert not result.is_error, result.text
        return json.loads(result.text)

    def edit(self, provider, **changes):
        fields = {k: v for k, v in (model_to_dict(provider) | changes).items() if v is not False}
        response = self.browser.post(f"/admin/connectors/provider/{provider.pk}/change/", fields)
        assert response.status_code == 302, response.context["errors"]


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True
