"""A plan's reviews, as its card and the reviewer's page show them."""

from dataclasses import dataclass
from functools import cached_property
from typing import BinaryIO

from django.db.models import Exists, OuterRef, Prefetch, prefetch_related_objects

from apps.accounts.models import User
from apps.changes import editing
from apps.contexts.models import Context, Json
from apps.errors import Missing, Refusal
from apps.plans import requests, wording
from apps.plans.models import Comment, Correction, Plan, Review
from apps.plans.placeholders.values import as_text
from apps.plans.services.reviews import approval
from apps.projects import access as projects
from apps.text import clean
from apps.text.encoding import text_of
from apps.web.plan_form import readback
from apps.workspaces import files

_BADGES = {
    Review.Status.CHANGES: ("critical", "Changes asked for"),
    Review.Status.LAPSED: ("major", "Needs a new review"),
    Review.Status.OPEN: ("major", "In review"),
    Review.Status.APPROVED: ("success", "Approved"),
}
_SHOWN_BYTES = 20_000
_SHOWN_FILES = 50


def prefetch(plans: list[Plan]) -> None:
    prefetch_related_objects(
        [plan for plan in plans if _may_have_any(plan)],
        Prefetch("reviews", Review.objects.select_related("reviewer")),
        Prefetch("comments", Comment.objects.select_related("author")),
    )


def _may_have_any(plan: Plan) -> bool:
    """Most plans are never reviewed, and are spared the queries."""
    return bool(plan.terms_json or plan.previous_id)


@dataclass(frozen=True)
class Reviewing:
    plan: Plan

    @cached_property
    def reviews(self) -> list[Review]:
        every = self.plan.reviews.all() if _may_have_any(self.plan) else []
        return [review for review in every if review.status != Review.Status.WITHDRAWN]

    @property
    def is_locked(self) -> bool:
        """Whether the card shows the terms under review, in place of its form."""
        return self.plan.status == Plan.Status.PROPOSED and bool(self.plan.terms_digest)

    @cached_property
    def obstacle(self) -> str:
        return approval.obstacle(self.plan, self.reviews)

    @property
    def badge(self) -> tuple[str, str] | None:
        """The tone and the words for the review that is furthest from an approval."""
        statuses = {review.status for review in self.reviews}
        return next((badge for status, badge in _BADGES.items() if status in statuses), None)

    @property
    def to_ask_again(self) -> str:
        done = (Review.Status.OPEN, Review.Status.APPROVED)
        return ", ".join(r.reviewer.username for r in self.reviews if r.status not in done)

    def comments_on(self, step_id: int | None) -> list[Comment]:
        every = self.plan.comments.all() if _may_have_any(self.plan) else []
        return [comment for comment in every if comment.step_id == step_id]

    @property
    def comments(self) -> list[Comment]:
        """Those on the plan as a whole."""
        return self.comments_on(None)

    @property
    def values(self) -> list[tuple[str, str, str]]:
        """Each value's label, its text, and how it was read."""
        values, zone = self.plan.values, self.plan.zone
        return [
            (
                wording.label(name),
                as_text(values[name]),
                readback.understood(field, values[name], zone),
            )
            for field in self.plan.placeholders
            if (name := field["name"]) in values
        ]


def corrections(plan: Plan, viewer: User) -> list[Correction]:
    """Those that were put to the reviewers, newest first, each with `awaits_me`."""
    every = Correction.objects.filter(step__plan=plan).put_to_reviewers()
    mine = every.awaiting(viewer).filter(pk=OuterRef("pk"))
    return list(every.detailed().annotate(awaits_me=Exists(mine)).reverse())


@dataclass(frozen=True)
class Uploaded:
    path: str
    text: str | None
    """None if it has to be downloaded to be read."""


@dataclass(frozen=True)
class Setting:
    """What a plan will run with besides its source. Reviewers see it if review is required."""

    uploads: list[Uploaded]
    set_ups: list[Json]
    variables: dict[str, str]
    notes: str
    words: list[str]
    """What the owner said, if the plan has agent steps, which are told it."""


def setting(plan: Plan, viewer: User) -> Setting | None:
    if not _is_shown(plan, viewer):
        return None
    context, project = plan.context, projects.project_of(plan.context)
    names = _put_in(context)
    uploads = [_uploaded(plan, name, index < _SHOWN_FILES) for index, name in enumerate(names)]
    has_agents = not all(step.spec.calls for step in plan.steps.all())
    return Setting(
        uploads=[each for each in uploads if each],
        set_ups=context.set_ups_given,
        variables=project.variables if project else {},
        notes=project.notes if project else "",
        words=requests.user_words(plan) if has_agents else [],
    )


def open_upload(plan: Plan, viewer: User, path: str) -> BinaryIO:
    """A reviewer gets no other file of the workspace."""
    if not (_is_shown(plan, viewer) and clean(path) in _put_in(plan.context)):
        raise Missing("There is no such upload.")
    return files.open_file(plan.context.workspace, path)


def _put_in(context: Context) -> list[str]:
    """The files that the owner has edited or uploaded."""
    uploaded = context.uploads.exclude(blob="").order_by("-id").values_list("path", flat=True)
    return list(dict.fromkeys([*editing.edited_paths(context), *uploaded]))


def _is_shown(plan: Plan, viewer: User) -> bool:
    """A reviewer sees the setting only while they can answer, to keep later uploads private."""
    if not (plan.context.owner.needs_review and plan.can_be_reviewed):
        return False
    mine = plan.reviews.filter(reviewer=viewer).exclude(status=Review.Status.LAPSED)
    asked = mine.filter(status=Review.Status.OPEN) if plan.started_at else mine
    return viewer == plan.context.owner or asked.exists()


def _uploaded(plan: Plan, path: str, with_text: bool) -> Uploaded | None:
    try:
        with files.open_file(plan.context.workspace, path) as file:
            data = file.read(_SHOWN_BYTES + 1 if with_text else 0)
    except Refusal:
        return None  # it has been removed since
    return Uploaded(path, text_of(data) if with_text and len(data) <= _SHOWN_BYTES else None)
