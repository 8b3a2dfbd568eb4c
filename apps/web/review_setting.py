"""What a plan will run among, besides its source. Where review is required, reviewers see it."""

from dataclasses import dataclass
from typing import BinaryIO

from apps.accounts.models import User
from apps.contexts.models import Json
from apps.errors import Missing, Refusal
from apps.plans.models import Plan, Review
from apps.projects import access as projects
from apps.text import clean
from apps.text.encoding import text_of
from apps.workspaces import files

_SHOWN_BYTES = 20_000
_SHOWN_FILES = 50


@dataclass(frozen=True)
class Uploaded:
    path: str
    text: str | None
    """None if it has to be downloaded to be read."""


@dataclass(frozen=True)
class Setting:
    uploads: list[Uploaded]
    set_ups: list[Json]
    variables: dict[str, str]
    notes: str


def of(plan: Plan, viewer: User) -> Setting | None:
    if not _is_shown(plan, viewer):
        return None
    context, project = plan.context, projects.project_of(plan.context)
    names = dict.fromkeys(
        context.uploads.exclude(blob="").order_by("-id").values_list("path", flat=True)
    )
    uploads = [_uploaded(plan, name, index < _SHOWN_FILES) for index, name in enumerate(names)]
    return Setting(
        uploads=[each for each in uploads if each],
        set_ups=context.set_ups_given,
        variables=project.variables if project else {},
        notes=project.notes if project else "",
    )


def open_upload(plan: Plan, viewer: User, path: str) -> BinaryIO:
    """A reviewer gets no other file of the workspace."""
    uploads = plan.context.uploads.exclude(blob="")
    if not (_is_shown(plan, viewer) and uploads.filter(path=clean(path)).exists()):
        raise Missing("There is no such upload.")
    return files.open_file(plan.context.workspace, path)


def _is_shown(plan: Plan, viewer: User) -> bool:
    """Only while a reviewer can answer, or they would see what is uploaded for other work."""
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
