"""GitHub's and GitLab's APIs on loopback, written from their own descriptions.

Each has the one repository team/shop, and only the fields that agentchat reads.
"""

import json
import re
import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode

from .gitserver import _issue

TOKEN = "only-the-forge-may-see-this"
COMMIT = "c0ffee" * 6 + "abcd"


class Mock(ThreadingHTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"https://{self.host}/team/shop"
        self.certificate = folder / "certificate.pem"
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate, _issue(self.certificate))
        self.socket = context.wrap_socket(self.socket, server_side=True)
        self.branches, self.requests = {"main", "fix/cart"}, []
        self.lists = {}
        """The items of other lists, by the end of their path."""
        self.next_answers = []
        """Each (status, headers, body) is given once, whatever is asked."""
        self.may_write = True
        self.seen = []
        """Each request's path and Authorization header."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def page(self, path, query, items, within=""):
        size, number = min(int(query.get("per_page", 20)), 100), int(query.get("page", 1))
        following = f"https://{self.host}{path}?{urlencode(query | {'page': number + 1})}"
        headers = {"Link": f'<{following}>; rel="next"'} if len(items) > size * number else {}
        part = items[size * (number - 1) : size * number]
        return 200, headers, {"total_count": len(items), within: part} if within else part


class GitHubMock(Mock):
    """As Enterprise Server, whose API is on its own host."""

    kind, root = "github", "/api/v3/repos/team/shop"
    headers = {"X-GitHub-Request-Id": "1"}
    unauthorised = {"message": "Bad credentials"}
    not_found = {"message": "Not Found"}
    forbidden = {"message": "Resource not accessible by personal access token"}

    def answer(self, path, query, body):
        rest = path.removeprefix(self.root)
        if not rest:
            permissions = {"admin": False, "push": True, "pull": True}
            found = {"default_branch": "main", "archived": False, "permissions": permissions}
            return 200, {}, found | {"owner": {"login": "team"}}
        if rest.startswith("/branches/") and unquote(rest[10:]) in self.branches:
            return 200, {}, {"name": unquote(rest[10:])}
        if rest == "/pulls" and body:
            return self._create(body)
        if rest == "/pulls":
            found = [each for each in self.requests if each["state"] == query["state"]]
            return self.page(path, query, [e for e in found if e["head"]["label"] == query["head"]])
        if number := re.fullmatch(r"/pulls/(\d+)", rest):
            return 200, {}, self.requests[int(number[1]) - 1]
        if re.fullmatch(r"/pulls/1/(reviews|comments)|/issues/1/comments", rest):
            return self.page(path, query, self.lists.get(rest, []))
        if end := re.fullmatch(f"/commits/{COMMIT}/(status|check-runs)", rest):
            within = {"status": "statuses", "check-runs": "check_runs"}[end[1]]
            return self.page(path, query, self.lists.get(within, []), within)
        return None

    def _create(self, body):
        label = f"team:{body['head']}"
        if any(e["head"]["label"] == label and e["state"] == "open" for e in self.requests):
            said = f"A pull request already exists for {label}."
            error = {"resource": "PullRequest", "code": "custom", "message": said}
            return 422, {}, {"message": "Validation Failed", "errors": [error]}
        self.requests.append(
            {
                "number": len(self.requests) + 1,
                "title": body["title"],
                "body": body["body"],
                "state": "open",
                "draft": body["draft"],
                "merged_at": None,
                "head": {"label": label, "ref": body["head"], "sha": COMMIT, "repo": {"id": 7}},
                "base": {"ref": body["base"], "repo": {"id": 7}},
            }
        )
        return 201, {}, self.requests[-1]

    def comment(self, text):
        comments = self.lists.setdefault("/issues/1/comments", [])
        comments.append({"id": len(comments), "user": {"login": "grace"}, "body": text})

    def end(self, *, merged):
        self.requests[0] |= {"state": "closed", "merged_at": "2026-01-01" if merged else None}

    def from_a_fork(self):
        self.requests[0]["head"]["repo"] = {"id": 8}


class GitLabMock(Mock):
    kind, root = "gitlab", "/api/v4/projects/team%2Fshop"
    headers = {}
    unauthorised = {"message": "401 Unauthorized"}
    not_found = {"message": "404 Project Not Found"}
    forbidden = {"error": "insufficient_scope", "scope": "api"}

    def answer(self, path, query, body):
        rest = path.removeprefix(self.root)
        if not rest:
            found = {"default_branch": "main", "archived": False}
            return 200, {}, found | {"can_create_merge_request_in": True}
        if (name := re.fullmatch("/repository/branches/([^/]+)", rest)) and (
            unquote(name[1]) in self.branches
        ):
            return 200, {}, {"name": unquote(name[1])}
        if rest == "/merge_requests" and body:
            return self._create(body)
        if rest == "/merge_requests":
            wanted = {key: query[key] for key in ("state", "source_branch")}
            return self.page(path, query, [e for e in self.requests if wanted.items() <= e.items()])
        if number := re.fullmatch(r"/merge_requests/(\d+)", rest):
            return 200, {}, self.requests[int(number[1]) - 1]
        lists = "/merge_requests/1/(discussions)|/api/v4/projects/7/pipelines/40/(jobs|bridges)"
        if end := re.fullmatch(lists, rest):
            return self.page(path, query, self.lists.get(end[1] or end[2], []))
        return None

    def _create(self, body):
        same = {"state": "opened", "source_branch": body["source_branch"]}
        if any(same.items() <= each.items() for each in self.requests):
            said = "Another open merge request already exists for this source branch: !1"
            return 409, {}, {"message": [said]}
        self.requests.append(
            body
            | {
                "id": 9000 + len(self.requests),
                "iid": len(self.requests) + 1,
                "state": "opened",
                "draft": body["title"].startswith("Draft:"),
                "sha": COMMIT,
                "source_project_id": 7,
                "target_project_id": 7,
                "head_pipeline": None,
            }
        )
        return 201, {}, self.requests[-1]

    def end(self, *, merged):
        self.requests[0]["state"] = "merged" if merged else "closed"

    def from_a_fork(self):
        self.requests[0]["source_project_id"] = 8


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        mock, (path, _, query) = self.server, self.path.partition("?")
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        mock.seen.append((self.path, self.headers["Authorization"]))
        if mock.next_answers:
            answer = mock.next_answers.pop(0)
        elif not path.startswith(mock.root[:8]):
            answer = 404, {}, b"<html>Not found</html>"
        elif self.headers["Authorization"] != f"Bearer {TOKEN}":
            answer = 401, mock.headers, mock.unauthorised
        elif body and not mock.may_write:
            answer = 403, {}, mock.forbidden
        else:
            answer = mock.answer(path, dict(parse_qsl(query)), body) or (404, {}, mock.not_found)
        status, headers, content = answer
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        with suppress(OSError):  # a client that has reached a limit hangs up
            self.send_response(status)
            for name, value in (headers | {"Content-Length": str(len(data))}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)

    do_POST = do_GET

    def log_message(self, *_):
        """Keep the test output quiet."""
