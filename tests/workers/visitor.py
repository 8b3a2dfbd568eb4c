"""Someone who reaches a real server over HTTP, with a browser's cookies."""

import json
import urllib.request
from dataclasses import dataclass
from http.cookiejar import CookieJar
from urllib.error import HTTPError
from urllib.parse import urlencode, urlsplit

from tests.support.chat import PASSWORD
from tests.support.waiting import eventually


@dataclass
class Answer:
    status: int
    text: str


class Visitor:
    def __init__(self, product):
        self.product, self.cookies = product, CookieJar()
        self.opener = urllib.request.build_opener(urllib.request.HTTPCookieProcessor(self.cookies))

    def request(self, method, path, body=None, headers=()):
        csrf = {"X-CSRFToken": next((c.value for c in self.cookies if "csrf" in c.name), "")}
        url = self.product.url + path
        request = urllib.request.Request(url, body, csrf | dict(headers), method=method)
        try:
            response = self.opener.open(request, timeout=30)
        except HTTPError as error:
            response = error
        with response:
            return Answer(response.status, response.read().decode())

    def submit(self, path, **fields):
        return self.request("POST", path, urlencode(fields).encode())

    def api(self, method, path, body=None):
        answer = self.request(method, path, json.dumps(body).encode() if body else None)
        assert answer.status < 300, answer.text
        return json.loads(answer.text)

    def become_administrator(self):
        self.request("GET", link := urlsplit(self.product.first_link()).path)
        return self.submit(link, username="ada", password1=PASSWORD, password2=PASSWORD)

    def ask(self, text, **fields):
        """Start a conversation, and return its path."""
        chat = f"/v1/contexts/{self.api('POST', '/v1/contexts', fields)['id']}"
        self.api("POST", f"{chat}/messages", {"text": text})
        return chat

    def answers(self, chat):
        eventually(lambda: self.api("GET", chat)["status"] == "idle", "the run to end")
        messages = self.api("GET", f"{chat}/messages")["items"]
        replies = (m for m in messages if (m["speaker"], m["type"]) == ("assistant", "text"))
        return [text for reply in replies if (text := reply["text"].strip())]
