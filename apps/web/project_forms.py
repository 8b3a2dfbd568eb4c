"""A project's form: its fields as text, and what a conversation's files suggest for them."""

from django.conf import settings

from apps.accounts.models import User
from apps.contexts.models import Context
from apps.installation import sandboxing
from apps.projects import access, services, values
from apps.projects.models import Project
from apps.web.http import Request, typed
from apps.workspaces.environments import suggestions
from apps.workspaces.network.hosts import Host
from apps.workspaces.sandbox.installed import toolchains


def read(request: Request) -> services.Fields:
    removed = dict.fromkeys(request.POST.getlist("removed_secret"))
    return {
        "name": typed(request, "name"),
        "source": typed(request, "source"),
        "branch": typed(request, "branch"),
        "setup": typed(request, "setup"),
        "variables": values.assignments(typed(request, "variables"), "Variables"),
        "secrets": removed | values.assignments(typed(request, "secrets"), "Secrets"),
        "hosts": values.entries(typed(request, "hosts")),
        "web_domains": values.entries(typed(request, "web_domains"), "Web domains"),
        "notes": typed(request, "notes"),
        "shared": "shared" in request.POST,
    }


def shown(user: User, project: Project) -> dict[str, object]:
    return {
        "project": project,
        "variables": values.as_lines(project.variables),
        "hosts": "\n".join(project.hosts),
        "web_domains": "\n".join(project.web_domains),
        "listed_hosts": settings.AGENTCHAT_NETWORK_HOSTS,
        "may_allow_hosts": access.may_allow_hosts(user),
    }


def suggested(context: Context) -> Project:
    """Return a project that is not saved, for a person to confirm."""
    found = suggestions.suggest(context.workspace, toolchains(sandboxing.hidden_paths()))
    listed = services.policy(None)
    hosts = [host for host in found.hosts if not listed.operator_allows(Host.parse(host))]
    return Project(
        name=context.source_name[: values.MAX_NAME],
        setup="\n".join(found.commands),
        variables=found.variables,
        hosts=hosts if access.may_allow_hosts(context.owner) else [],
        notes="\n".join(found.notes),
    )
