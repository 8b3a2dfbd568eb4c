"""Gitea, and Forgejo, which has the same API."""

from collections.abc import Iterator
from itertools import islice
from operator import itemgetter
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

_SEARCHED = 500
_STATES: dict[str, CheckState] = {
    "pending": "pending",
    "success": "passed",
    "warning": "skipped",
    "skipped": "skipped",
}


class Gitea(Forge):
    name = "Gitea or Forgejo"
    needs = "the scopes write:repository and read:issue"
    probe = "/version"
    page = "/pulls/"

    @staticmethod
    def api(host: str, path: str) -> str:
        """It may be served from a folder of its host, which comes before owner and name."""
        return "/".join([f"https://{host}", *path.split("/")[:-2], "api/v1"])

    @staticmethod
    def root_of(path: str) -> str:
        return "/".join(["/repos", *path.split("/")[-2:]])

    @staticmethod
    def recognises(answer: Answer) -> bool:
        data = answer.data if isinstance(answer.data, dict) else {}
        return set(data) == {"version"} or "signed in user" in str(data.get("message"))

    def repository(self) -> Repository:
        found = self.client.get(self.root)
        return Repository(
            default_branch=found["default_branch"],
            takes_requests=found["has_pull_requests"] and not found["archived"],
            may_write=found["permissions"]["push"],
        )

    def find(self, branch: str) -> Request | None:
        # The list has no filter for the branch.
        for pull in islice(self._each("/pulls", state="open", sort="recentupdate"), _SEARCHED):
            head = pull["head"]
            if head["ref"] == branch and head["repo_id"] == pull["base"]["repo_id"]:
                return _request(pull)
        return None

    def create(self, new: NewRequest) -> Request:
        title = f"WIP: {new.title}" if new.draft else new.title
        fields = {"title": title, "body": new.body, "head": new.branch, "base": new.base}
        return _request(self.client.post(f"{self.root}/pulls", **fields))

    def request(self, number: int) -> Request:
        return _request(self.client.get(f"{self.root}/pulls/{number}"))

    def checks(self, request: Request) -> Iterator[Check]:
        for status in self._each(f"/commits/{request.commit}/status", "statuses"):
            yield Check(
                # Its ids start from 1 for each commit.
                key=f"status-{request.commit}-{status['id']}",
                name=status["context"],
                state=_STATES.get(status["status"], "failed"),
                text=status["description"],
                url=status["target_url"],
            )

    def comments(self, request: Request) -> Iterator[Comment]:
        reviews = f"/pulls/{request.number}/reviews"
        for review in self._each(reviews):
            if review["state"] == "PENDING":
                continue
            yield _comment("review", review)
            if review["comments_count"]:
                path = f"{self.root}{reviews}/{review['id']:d}/comments"
                yield from _unresolved(self.client.get(path))
        # This list comes whole.
        for each in self.client.get(f"{self.root}/issues/{request.number}/comments"):
            yield _comment("comment", each)

    def _each(self, path: str, within: str = "", **query: str) -> Iterator[Any]:
        return self.client.each(self.root + path, within, limit=50, **query)


def _request(pull: Any) -> Request:
    is_draft = pull["state"] == "open" and pull.get("draft")
    return Request(
        number=pull["number"],
        title=pull["title"],
        state="merged" if pull["merged"] else "draft" if is_draft else pull["state"],
        base=pull["base"]["ref"],
        commit=pull["head"]["sha"],
    )


def _unresolved(comments: list[Any]) -> Iterator[Comment]:
    """A thread is one review's comments on one line. Only its first is marked as resolved."""
    thread = itemgetter("path", "position", "original_position")
    resolved = {thread(each) for each in comments if each["resolver"]}
    for each in comments:
        if thread(each) not in resolved:
            yield _comment(
                "comment",
                each,
                path=each["path"],
                line=each["position"] or each["original_position"] or None,
                on_old_side=bool(each["original_position"]),
                code=end_of_hunk(each["diff_hunk"]),
            )


def _comment(kind: str, found: Any, **place: Any) -> Comment:
    author = found["user"]["login"] if found["user"] else "ghost"
    return Comment(key=f"{kind}-{found['id']}", author=author, text=found["body"], **place)
