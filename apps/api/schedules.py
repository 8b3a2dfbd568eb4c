import difflib
from datetime import datetime
from typing import Any, cast
from uuid import UUID

from django.db import transaction
from ninja import Field, Query, Router, Schema
from pydantic import StrictBool

from apps.api.base import ApiRequest, Page, Position, Strict, Text, page
from apps.api.plans import Budget
from apps.plans.services.reviews import colleagues
from apps.saved_plans import access as templates
from apps.saved_plans import files
from apps.schedules import access, running, services
from apps.schedules.models import Schedule, ScheduledRun

router = Router(tags=["schedules"])


class Settings(Strict):
    values: dict[str, Any] | None = Field(None, description="One for each placeholder.")
    budget_usd: Budget | None = Field(None, description="For each run. Null for no limit.")
    reviewers: list[Text] | None = Field(None, max_length=colleagues.MAX_REVIEWERS)
    opens_pull_request: StrictBool | None = None
    template_digest: Text | None = Field(None, description="Approves this version, or gives 409.")

    def given(self) -> services.Fields:
        found = self.model_dump(exclude_none=True, exclude={"template_id", "paused"})
        if "budget_usd" in self.model_fields_set:
            found["budget_usd"] = self.budget_usd or ""
        if self.reviewers:
            found["reviewers"] = [colleagues.named(name) for name in self.reviewers]
        return cast(services.Fields, found)


class NewSchedule(Settings):
    template_id: UUID
    project: UUID
    cron: Text = Field(description="In the owner's time zone. Empty to run only on request.")


class ScheduleChange(Settings):
    project: UUID | None = None
    cron: Text | None = None
    paused: StrictBool | None = None
    project_digest: Text | None = Field(None, description="Approves the project, or gives 409.")


class ScheduleOut(Schema):
    id: UUID
    name: str
    template_id: UUID
    template_digest: str = Field(description="Of the template as it is now.")
    template_diff: str = Field(description="From the approved version. Empty if there is none.")
    project: UUID | None = Field(alias="project_id")
    project_digest: str = Field(description="Of the project as it is now, if that needs approval.")
    project_changes: str = Field(description="The fields that others have changed since.")
    cron: str
    in_words: str
    upcoming: list[datetime]
    values: dict[str, Any]
    budget_usd: float | None
    reviewers: list[str]
    opens_pull_request: bool
    paused: bool
    pause_reason: str
    created_at: datetime

    @staticmethod
    def resolve_template_digest(schedule: Schedule) -> str:
        return (access.template_of(schedule) or schedule.approved).digest

    @staticmethod
    def resolve_template_diff(schedule: Schedule) -> str:
        if not (edited := access.edited_template(schedule)):
            return ""
        old, new = (files.dump(each).decode().split("\n") for each in (schedule.approved, edited))
        return "\n".join(difflib.unified_diff(old, new, "approved", "now", lineterm=""))

    @staticmethod
    def resolve_project_digest(schedule: Schedule) -> str:
        return schedule.project.digest if schedule.project and schedule.project_changes else ""

    @staticmethod
    def resolve_budget_usd(schedule: Schedule) -> float | None:
        return float(schedule.budget_usd) if schedule.budget_usd else None

    @staticmethod
    def resolve_reviewers(schedule: Schedule) -> list[str]:
        return [reviewer.username for reviewer in schedule.reviewers.all()]


class ScheduledRunOut(Schema):
    context_id: UUID | None
    status: ScheduledRun.Status
    result: str
    due_at: datetime | None = Field(description="Null if it was started on request.")
    skipped: int = Field(description="How many times came while it was unfinished.")
    created_at: datetime


class RunStarted(Schema):
    context_id: UUID


@router.get("", response=Page[ScheduleOut])
def list_schedules(request: ApiRequest, position: Query[Position]) -> object:
    return page(request, access.listed(request.auth).prefetch_related("reviewers"), position)


@router.post("", response={201: ScheduleOut})
def create_schedule(request: ApiRequest, body: NewSchedule) -> Schedule:
    template = templates.template(request.auth, body.template_id)
    return services.create(request.auth, template, **body.given())


@router.get("/{schedule_id}", response=ScheduleOut)
def get_schedule(request: ApiRequest, schedule_id: UUID) -> Schedule:
    return access.schedule(request.auth, schedule_id)


@router.patch("/{schedule_id}", response=ScheduleOut)
def change_schedule(request: ApiRequest, schedule_id: UUID, body: ScheduleChange) -> Schedule:
    schedule, fields = access.schedule(request.auth, schedule_id), body.given()
    with transaction.atomic():
        if fields:
            schedule = services.change(schedule, **fields)
        if body.paused is not None:
            schedule = services.pause(schedule) if body.paused else services.resume(schedule)
    return schedule


@router.delete("/{schedule_id}", response={204: None})
def delete_schedule(request: ApiRequest, schedule_id: UUID) -> None:
    services.delete(access.schedule(request.auth, schedule_id))


@router.post("/{schedule_id}/run", response={202: RunStarted})
def run_schedule(request: ApiRequest, schedule_id: UUID) -> RunStarted:
    """It answers once the source has been copied."""
    return RunStarted(context_id=running.run_now(access.schedule(request.auth, schedule_id)).pk)


@router.get("/{schedule_id}/runs", response=Page[ScheduledRunOut])
def list_runs(request: ApiRequest, schedule_id: UUID, position: Query[Position]) -> object:
    """Newest first."""
    return page(request, access.schedule(request.auth, schedule_id).runs.all(), position)
