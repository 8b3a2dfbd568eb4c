"""GitHub, with Enterprise Cloud and Enterprise Server."""

from collections.abc import Iterator
from typing import Any

from apps.forges.base import (
    Check,
    CheckState,
    Comment,
    Forge,
    NewRequest,
    Repository,
    Request,
    end_of_hunk,
)
from apps.forges.client import Answer

_STATES: dict[str | None, CheckState] = {
    None: "pending",
    "pending": "pending",
    "success": "passed",
    "neutral": "skipped",
    "skipped": "skipped",
    "cancelled": "skipped",
    "stale": "skipped",
}


class GitHub(Forge):
    name = "GitHub"
    needs = (
        "the repo scope or, if it is fine-grained, write access to Contents and Pull requests "
        "and read access to Commit statuses"
    )
    probe = "/meta"
    page = "/pull/"

    @staticmethod
    def api(host: str, path: str) -> str:
        is_hosted = host == "github.com" or host.endswith(".ghe.com")
        return f"https://api.{host}" if is_hosted else f"https://{host}/api/v3"

    @staticmethod
    def root_of(path: str) -> str:
        return f"/repos/{path}"

    @staticmethod
    def recognises(answer: Answer) -> bool:
        return "X-GitHub-Request-Id" in answer.headers

    def repository(self) -> Repository:
        found = self.client.get(self.root)
        return Repository(
            default_branch=found["default_branch"],
            takes_requests=not found["archived"] and found.get("has_pull_requests", True),
            may_write=found.get("permissions", {}).get("push", True),
        )

    def find(self, branch: str) -> Request | None:
        # Not the URL's owner, which is the old one if the repository has moved.
        owner = self.client.get(self.root)["owner"]["login"]
        for pull in self._each("/pulls", state="open", head=f"{owner}:{branch}"):
            # An organisation can own a fork of its own repository.
            head, own = pull["head"], pull["base"]["repo"]["id"]
            if head["ref"] == branch and head["repo"] and head["repo"]["id"] == own:
                return _request(pull)
        return None

    def create(self, new: NewRequest) -> Request:
        fields = {"title": new.title, "body": new.body, "head": new.branch, "base": new.base}
        return _request(self.client.post(f"{self.root}/pulls", **fields, draft=new.draft))

    def request(self, number: int) -> Request:
        return _request(self.client.get(f"{self.root}/pulls/{number}"))

    def checks(self, request: Request) -> Iterator[Check]:
        for status in self._each(f"/commits/{request.commit}/status", "statuses"):
            yield Check(
                key=f"status-{status['id']}",
                name=status["context"],
                state=_STATES.get(status["state"], "failed"),
                text=status["description"],
                url=status["target_url"],
            )
        for run in self._each(f"/commits/{request.commit}/check-runs", "check_runs"):
            output = (run["output"][part] for part in ("title", "summary", "text"))
            yield Check(
                key=f"run-{run['id']}",
                name=run["name"],
                state=_STATES.get(run["conclusion"], "failed"),
                text="\n\n".join(filter(None, output)),
                url=run["html_url"],
            )

    def comments(self, request: Request) -> Iterator[Comment]:
        unsent = set()
        for review in self._each(f"/pulls/{request.number}/reviews"):
            if review["state"] == "PENDING":
                unsent.add(review["id"])
            else:
                yield _comment("review", review)
        for each in self._each(f"/pulls/{request.number}/comments"):
            if each["pull_request_review_id"] not in unsent:
                # Once a later push has changed the line, only its first number is left.
                line = each.get("line") or each.get("original_line")
                yield _comment(
                    "line",
                    each,
                    path=each["path"],
                    line=None if each.get("subject_type") == "file" else line,
                    on_old_side=each.get("side") == "LEFT",
                    code=end_of_hunk(each["diff_hunk"]),
                )
        for each in self._each(f"/issues/{request.number}/comments"):
            yield _comment("comment", each)

    def _each(self, path: str, within: str = "", **query: str) -> Iterator[Any]:
        return self.client.each(self.root + path, within, per_page=100, **query)


def _request(pull: Any) -> Request:
    is_draft = pull["state"] == "open" and pull.get("draft")
    return Request(
        number=pull["number"],
        title=pull["title"],
        state="merged" if pull["merged_at"] else "draft" if is_draft else pull["state"],
        base=pull["base"]["ref"],
        commit=pull["head"]["sha"],
    )


def _comment(kind: str, found: Any, **place: Any) -> Comment:
    author = found["user"]["login"] if found["user"] else "ghost"
    return Comment(key=f"{kind}-{found['id']}", author=author, text=found.get("body"), **place)
