from datetime import datetime
from uuid import UUID

from ninja import Field, Router, Schema

from apps.api.base import ApiRequest, Strict, Text
from apps.contexts import access as contexts
from apps.forges.base import Check, Comment
from apps.pull_requests import access, drafts, feedback, opening, reading
from apps.pull_requests.models import PullRequest

router = Router(tags=["pull requests"])


class NewPullRequest(Strict):
    title: Text
    body: Text = ""
    branch: Text = ""
    base: Text = ""
    draft: bool = False
    message: Text = Field("", description="The commit's. By default, the title.")
    tree: Text | None = None
    squash: bool = False


class FeedbackOut(Schema):
    checks: list[Check]
    comments: list[Comment]
    more: int


class PullRequestOut(Schema):
    url: str
    number: int
    title: str
    state: PullRequest.State
    branch: str
    base: str
    commit: str
    checks: list[Check]
    feedback: FeedbackOut = Field(description="What the agent has not been given yet.")
    problem: str
    read_at: datetime | None

    @staticmethod
    def resolve_feedback(found: PullRequest) -> object:
        return feedback.new(found)


class DraftOut(Schema):
    title: str
    body: str
    branch: str
    message: str


@router.post("/{context_id}/pull-request", response={201: PullRequestOut})
def open_pull_request(request: ApiRequest, context_id: UUID, body: NewPullRequest) -> PullRequest:
    context = contexts.context(request.auth, context_id)
    body.message = body.message or body.title
    return opening.open_request(request.auth, context, **body.dict())


@router.get("/{context_id}/pull-request", response=PullRequestOut)
def get_pull_request(request: ApiRequest, context_id: UUID) -> PullRequest:
    found = access.latest(contexts.context(request.auth, context_id))
    reading.refresh(found, on_request=True)
    return found


@router.get("/{context_id}/pull-request/draft", response=DraftOut)
def get_pull_request_draft(request: ApiRequest, context_id: UUID) -> dict[str, str]:
    return drafts.of(contexts.context(request.auth, context_id))._asdict()


@router.post("/{context_id}/pull-request/feedback", response={202: FeedbackOut})
def hand_over_feedback(request: ApiRequest, context_id: UUID) -> feedback.Feedback:
    found = access.latest(contexts.context(request.auth, context_id))
    reading.refresh(found, on_request=True)
    return feedback.hand_over(found)
