"""GitHub and GitLab, against mocks. Gitea is tested for real, in tests/pull_requests."""

import pytest

from apps.forges.base import NewRequest
from apps.forges.client import Rejected
from tests.support.forges import COMMIT

NEW = NewRequest("Sum the prices", "Why", "fix/cart", "main", draft=False)
GRACE = {"login": "grace", "username": "grace"}
PIPELINE = {"id": 40, "project_id": 7, "sha": COMMIT, "ref": "fix/cart", "status": "running"}
PIPELINE |= {"web_url": "", "yaml_errors": None}


def test_a_request_is_opened_and_then_found(mock):
    with mock.connect() as forge:
        assert forge.repository().default_branch == "main"
        assert (forge.has_branch("fix/cart"), forge.has_branch("fix")) == (True, False)
        assert forge.find("fix/cart") is None

        made = forge.create(NEW)

        assert (made.number, made.state, made.base, made.commit) == (1, "open", "main", COMMIT)
        assert forge.find("fix/cart") == forge.request(1) == made
        with pytest.raises(Rejected, match="already exists"):
            forge.create(NEW)


@pytest.mark.parametrize("state", ["merged", "closed"])
def test_a_draft_that_has_ended_is_not_found(mock, state):
    with mock.connect() as forge:
        assert forge.create(NEW._replace(draft=True)).state == "draft"

        mock.end(merged=state == "merged")

        assert (forge.request(1).state, forge.find("fix/cart")) == (state, None)


def test_a_forks_branch_of_the_same_name_is_not_found(mock):
    with mock.connect() as forge:
        forge.create(NEW)
        mock.from_a_fork()

        assert forge.find("fix/cart") is None


def test_a_branchs_former_name_is_no_branch(github):
    github.next_answers.append((301, {"Location": f"{github.root}/branches/main"}, {}))
    with github.connect() as forge:
        assert not forge.has_branch("master")


def test_a_token_without_rights_is_told_which_it_needs(mock):
    mock.may_write = False
    with mock.connect() as forge, pytest.raises(Rejected, match=r"needs the (repo|api) scope"):
        forge.create(NEW)
    with mock.connect("expired") as forge, pytest.raises(Rejected, match="rejects your token"):
        forge.repository()


def test_githubs_comments_come_from_every_page_with_their_places(github):
    line = {"user": GRACE, "body": "Why?", "path": "cart.py", "pull_request_review_id": 1}
    line |= {"diff_hunk": "@@\n 1\n 2\n 3\n-4", "line": None, "original_line": 4, "side": "LEFT"}
    github.lists = {
        "/pulls/1/reviews": [
            {"id": 1, "user": None, "state": "DISMISSED", "body": "No\0"},
            {"id": 2, "user": GRACE, "state": "PENDING", "body": "Unsent"},
        ],
        "/pulls/1/comments": [
            line | {"id": 1},
            line | {"id": 2, "pull_request_review_id": 2},
            line | {"id": 3, "subject_type": "file"},
        ],
        "/issues/1/comments": [{"id": n, "user": GRACE, "body": "x" * 5000} for n in range(201)],
    }
    del github.lists["/issues/1/comments"][0]["body"]
    with github.connect() as forge:
        review, on_line, on_file, *others = forge.comments(forge.create(NEW))

    assert (review.author, review.text) == ("ghost", "No�")
    assert (on_line.path, on_line.line, on_line.on_old_side) == ("cart.py", 4, True)
    assert (on_file.path, on_file.line) == ("cart.py", None)
    assert on_line.code == " 1\n 2\n 3\n-4"
    assert len({each.key for each in (review, on_line, *others)}) == 203
    assert max(len(each.text) for each in others) <= 4000


def test_githubs_checks_are_its_statuses_and_its_runs(github):
    run = {"name": "test", "html_url": "", "output": {"title": "1", "summary": "2", "text": None}}
    conclusions = [None, "success", "skipped", "timed_out", "action_required", *["success"] * 99]
    github.lists = {
        "statuses": [
            {"id": 1, "context": "ci", "state": "error", "description": None, "target_url": None}
        ],
        "check_runs": [run | {"id": n, "conclusion": c} for n, c in enumerate(conclusions)],
    }
    with github.connect() as forge:
        checks = list(forge.checks(forge.create(NEW)))

    assert [each.state for each in checks[:6]] == [
        "failed",
        "pending",
        "passed",
        "skipped",
        "failed",
        "failed",
    ]
    assert (len({each.key for each in checks}), checks[4].text) == (105, "1\n\n2")


def test_gitlabs_comments_leave_out_its_own_notes_and_resolved_threads(gitlab):
    note = {"author": GRACE, "body": "Why?", "system": False}
    place = {"old_path": "a.py", "new_path": "b.py", "old_line": 3, "new_line": 5}
    notes = [{"system": True}] * 100 + [{"resolved": True}, {"position": place}, {}]
    gitlab.lists["discussions"] = [{"notes": [note | n | {"id": i}]} for i, n in enumerate(notes)]
    with gitlab.connect() as forge:
        comments = list(forge.comments(forge.create(NEW)))

    assert [(c.path, c.line, c.on_old_side) for c in comments] == [
        ("b.py", 5, False),
        ("", None, False),
    ]


def test_gitlabs_checks_are_the_jobs_of_the_latest_pipeline(gitlab):
    job = {"name": "test", "status": "failed", "allow_failure": False, "web_url": ""}
    gitlab.lists["jobs"] = [job | {"id": 1}, job | {"id": 2, "allow_failure": True}]
    gitlab.lists["bridges"] = [job | {"id": 3, "status": "running"}]
    with gitlab.connect() as forge:
        assert list(forge.checks(forge.create(NEW))) == []
        gitlab.requests[0]["head_pipeline"] = PIPELINE

        states = [check.state for check in forge.checks(forge.request(1))]

    assert states == ["failed", "skipped", "pending"]


@pytest.mark.parametrize(
    ("pipeline", "jobs", "expected"),
    [
        ({"status": "failed", "yaml_errors": "No stage"}, [], [("failed", "No stage")]),
        ({"status": "success"}, [], [("passed", "")]),
        ({"status": "failed"}, ["success"], [("passed", ""), ("failed", "")]),
        ({"status": "failed"}, ["failed"], [("failed", "")]),
        ({"sha": "earlier"}, ["failed"], []),
        ({"sha": "merged", "ref": "refs/merge-requests/1/merge"}, ["created"], [("pending", "")]),
    ],
)
def test_gitlabs_pipeline_counts_where_no_job_does_unless_it_is_old(
    gitlab, pipeline, jobs, expected
):
    job = {"id": 1, "name": "test", "allow_failure": False, "web_url": ""}
    gitlab.lists["jobs"] = [job | {"status": status} for status in jobs]
    with gitlab.connect() as forge:
        made = forge.create(NEW)
        gitlab.requests[0]["head_pipeline"] = PIPELINE | pipeline

        assert [(check.state, check.text) for check in forge.checks(made)] == expected


def test_a_description_cannot_make_gitlab_merge(gitlab):
    with gitlab.connect() as forge:
        forge.create(NEW._replace(body="/merge\r\n/assign @me\n/usr/bin is fine"))

    assert gitlab.requests[0]["description"] == "\\/merge\n\\/assign @me\n/usr/bin is fine"
