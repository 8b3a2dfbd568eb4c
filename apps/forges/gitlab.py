"""GitLab, which calls them merge requests."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from apps.forges.base import Check, CheckState, Comment, Forge, NewRequest, Repository, Request
from apps.forges.client import Answer

_STATES: dict[str, CheckState] = {
    "success": "passed",
    "failed": "failed",
    "canceled": "skipped",
    "skipped": "skipped",
    "manual": "skipped",
}
# A pipeline on one of these runs on a merge commit, and not on the request's own.
_TRIAL_MERGE = re.compile(r"refs/merge-requests/\d+/(merge|train)")
# GitLab would carry out a line such as /merge or /approve, with the user's rights.
_QUICK_ACTION = re.compile(r"^([ \t]*)(/\w+)(?=\s|$)", re.MULTILINE)


class GitLab(Forge):
    name = "GitLab"
    needs = "the api scope, and the Developer role"
    probe = "/version"
    page = "/-/merge_requests/"
    branches = "/repository/branches/"

    @staticmethod
    def api(host: str, path: str) -> str:
        return f"https://{host}/api/v4"

    @staticmethod
    def root_of(path: str) -> str:
        return f"/projects/{quote(path, safe='')}"

    @staticmethod
    def recognises(answer: Answer) -> bool:
        return "X-Gitlab-Meta" in answer.headers or answer.data == {"message": "401 Unauthorized"}

    def repository(self) -> Repository:
        found = self.client.get(self.root)
        is_off = found.get("merge_requests_access_level") == "disabled"
        return Repository(
            default_branch=found.get("default_branch"),
            takes_requests=not (found.get("archived") or is_off),
            may_write=found.get("can_create_merge_request_in", True),
        )

    def find(self, branch: str) -> Request | None:
        found = self._each(f"{self.root}/merge_requests", state="opened", source_branch=branch)
        own = (each for each in found if each["source_project_id"] == each["target_project_id"])
        return next(map(_request, own), None)

    def create(self, new: NewRequest) -> Request:
        created = self.client.post(
            f"{self.root}/merge_requests",
            title=f"Draft: {new.title}" if new.draft else new.title,
            description=_QUICK_ACTION.sub(r"\1\\\2", new.body.replace("\r", "")),
            source_branch=new.branch,
            target_branch=new.base,
        )
        return _request(created)

    def request(self, number: int) -> Request:
        return _request(self.client.get(f"{self.root}/merge_requests/{number}"))

    def checks(self, request: Request) -> Iterator[Check]:
        run = self.client.get(f"{self.root}/merge_requests/{request.number}").get("head_pipeline")
        # It stays that of an earlier commit until a new one starts, which may be never.
        if not run or (run["sha"] != request.commit and not _TRIAL_MERGE.fullmatch(run["ref"])):
            return
        path = f"/projects/{run['project_id']:d}/pipelines/{run['id']:d}"
        # A bridge is a job that starts another pipeline.
        jobs = [_job(job) for kind in ("jobs", "bridges") for job in self._each(f"{path}/{kind}")]
        yield from jobs
        # No job stands for a faulty .gitlab-ci.yml, or for what an outside service reports.
        state = _STATES.get(run["status"], "pending")
        if not jobs or (state in ("failed", "pending") and all(j.state != state for j in jobs)):
            key, text = f"pipeline-{run['id']}", run.get("yaml_errors")
            yield Check(key=key, name="Pipeline", state=state, text=text, url=run["web_url"])

    def comments(self, request: Request) -> Iterator[Comment]:
        for thread in self._each(f"{self.root}/merge_requests/{request.number}/discussions"):
            for note in thread["notes"]:
                if note["system"] or note.get("resolved"):
                    continue
                place = note.get("position") or {}
                yield Comment(
                    key=f"note-{note['id']}",
                    author=note["author"]["username"],
                    text=note["body"],
                    path=place.get("new_path") or place.get("old_path") or "",
                    line=place.get("new_line") or place.get("old_line"),
                    on_old_side=bool(place.get("old_line") and not place.get("new_line")),
                )

    def _each(self, path: str, **query: str) -> Iterator[Any]:
        return self.client.each(path, "", per_page=100, **query)


def _request(found: Any) -> Request:
    # It is "locked" for the moment that a merge takes.
    is_open = found["state"] in ("opened", "locked")
    return Request(
        number=found["iid"],
        title=found["title"],
        state=("draft" if found.get("draft") else "open") if is_open else found["state"],
        base=found["target_branch"],
        commit=found["sha"] or "",
    )


def _job(found: Any) -> Check:
    state = _STATES.get(found["status"], "pending")
    return Check(
        key=f"job-{found['id']}",
        name=found["name"],
        state="skipped" if state == "failed" and found["allow_failure"] else state,
        text=found.get("failure_reason"),
        url=found["web_url"],
    )
