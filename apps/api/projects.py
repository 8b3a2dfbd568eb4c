from datetime import datetime
from uuid import UUID

from ninja import Field, Query, Router, Schema

from apps.api.base import ApiRequest, Keys, Page, Position, Strict, Text, page
from apps.contexts import access as contexts
from apps.contexts import copying
from apps.contexts.models import Json
from apps.errors import Missing
from apps.projects import access, environments, services, set_ups
from apps.projects.models import Project, SetUp

router = Router(tags=["projects"])


class ProjectChange(Strict):
    name: Text | None = None
    source: Text | None = Field(None, description="A folder on the server, or an https git URL.")
    branch: Text | None = None
    setup: Text | None = Field(None, description="A shell command that installs the dependencies.")
    variables: dict[str, Text] | None = None
    secrets: dict[str, Text | None] | None = Field(
        None, description="Only those to change; null removes one."
    )
    hosts: list[Text] | None = Field(None, description="As host, host:port or *.domain.")
    web_domains: list[Text] | None = Field(
        None, description="All that web search and fetch may reach. Empty allows any."
    )
    notes: Text | None = None
    shared: bool | None = None


class NewProject(ProjectChange):
    name: Text
    source: Text


class SetUpOut(Schema):
    status: SetUp.Status
    problem: str
    refused_hosts: Keys
    left_out: str = Field(description="The files that held a secret.")
    created_at: datetime


class SetUpWithLog(SetUpOut):
    log: str | None = Field(description="Null for a user who may not read it.")

    @staticmethod
    def resolve_log(set_up: SetUp, context: Json) -> str | None:
        return set_up.log if access.may_read_log(context["request"].auth, set_up) else None


class ProjectOut(Schema):
    id: UUID
    name: str
    owner: str = Field(alias="owner.username")
    source: str
    branch: str
    setup: str
    variables: dict[str, str]
    secrets: list[str] = Field(alias="secret_names", description="Their names only.")
    hosts: list[str]
    web_domains: list[str]
    notes: str
    shared: bool
    last_setup: SetUpOut | None = Field(alias="latest_set_up")
    created_at: datetime


class CopyOut(Schema):
    id: UUID
    source: str
    progress: str


@router.post("/projects", response={201: ProjectOut})
def create_project(request: ApiRequest, body: NewProject) -> Project:
    return services.create(request.auth, **body.dict(exclude_none=True))


@router.get("/projects", response=Page[ProjectOut])
def list_projects(request: ApiRequest, position: Query[Position]) -> object:
    return page(request, access.listed(request.auth), position)


@router.get("/projects/{project_id}", response=ProjectOut)
def get_project(request: ApiRequest, project_id: UUID) -> Project:
    return access.project(request.auth, project_id)


@router.patch("/projects/{project_id}", response=ProjectOut)
def change_project(request: ApiRequest, project_id: UUID, body: ProjectChange) -> Project:
    project = access.project(request.auth, project_id, to_change=True)
    return services.change(request.auth, project, **body.dict(exclude_none=True))


@router.delete("/projects/{project_id}", response={204: None})
def delete_project(request: ApiRequest, project_id: UUID) -> None:
    services.delete(request.auth, access.project(request.auth, project_id, to_change=True))


@router.get("/projects/{project_id}/setup", response=SetUpWithLog)
def get_project_setup(request: ApiRequest, project_id: UUID) -> SetUp:
    return _found(access.project(request.auth, project_id).latest_set_up())


@router.post("/projects/{project_id}/setup", response={202: SetUpWithLog})
def rebuild(request: ApiRequest, project_id: UUID) -> SetUp:
    return set_ups.rebuild(request.auth, access.project(request.auth, project_id))


@router.delete("/projects/{project_id}/setup", response={204: None})
def cancel_project_setup(request: ApiRequest, project_id: UUID) -> None:
    set_ups.cancel(request.auth, access.cancellable(request.auth, project_id))


@router.get("/contexts/{context_id}/setup", response=SetUpWithLog)
def get_setup(request: ApiRequest, context_id: UUID) -> SetUp:
    return _found(contexts.context(request.auth, context_id).set_up)


@router.post("/contexts/{context_id}/setup", response={202: SetUpWithLog})
def retry_setup(request: ApiRequest, context_id: UUID) -> SetUp:
    environments.retry(context := contexts.context(request.auth, context_id))
    return _found(context.set_up)


@router.delete("/contexts/{context_id}/setup", response={204: None})
def cancel_setup(request: ApiRequest, context_id: UUID) -> None:
    environments.cancel(contexts.context(request.auth, context_id))


@router.get("/copies", response=Page[CopyOut])
def list_copies(request: ApiRequest, position: Query[Position]) -> object:
    return page(request, copying.under_way(request.auth), position)


@router.delete("/copies/{copy_id}", response={204: None})
def cancel_copy(request: ApiRequest, copy_id: UUID) -> None:
    copying.cancel(request.auth, copy_id)


def _found(set_up: SetUp | None) -> SetUp:
    if not set_up:
        raise Missing("There has been no set-up yet.")
    return set_up
