"""A conversation's source, and its folder's remote, reached with the owner's present rights."""

import os
from contextlib import suppress
from pathlib import Path

from django.conf import settings

from apps.accounts import git_tokens
from apps.contexts import copying
from apps.contexts.models import Context
from apps.errors import Refusal
from apps.installation import roots
from apps.workspaces.branching.mirror import Mirror
from apps.workspaces.branching.places import Folder, Place, Remote
from apps.workspaces.sources.folder import locate
from apps.workspaces.sources.history import Repository
from apps.workspaces.sources.rules import Bounds
from apps.workspaces.sources.transport import allowed_host


def folder_of(context: Context) -> Path:
    # Conversations from earlier releases have only the path as it was typed.
    return Path(context.origin or os.path.realpath(os.path.expanduser(context.source)))  # noqa: PTH111


def readable_folder(context: Context) -> tuple[Path, Bounds]:
    bounds = roots.bounds(context.owner, path := str(folder_of(context)))
    if str(folder := locate(path, bounds)) != path:
        raise Refusal(f"{path} now leads through a link, which is never followed.")
    return folder, bounds


def repository(context: Context) -> Place | None:
    """Return the source's repository. A folder that is not the top of one has none."""
    if not context.source:
        return None
    if not context.is_clone:
        folder, bounds = readable_folder(context)
        found = Repository.at(folder)
        return Folder(Mirror(context.workspace), found, bounds) if found else None
    if not context.origin:
        raise Refusal(
            "This conversation is from an earlier release, which did not record the commit "
            "that it cloned. Download a patch or a zip instead."
        )
    return remote(context, context.origin)


def remote(context: Context, url: str) -> Remote:
    allowed_host(url, settings.AGENTCHAT_GIT_HOSTS)
    login, seconds = git_tokens.login(context.owner, url), settings.AGENTCHAT_CLONE_SECONDS
    return Remote(Mirror(context.workspace), url, login, copying.max_bytes(), seconds)


def remote_url(context: Context) -> str:
    """Return the clone's address, or that of the folder's remote, if its host is allowed."""
    with suppress(Refusal):
        if found := repository(context):
            url = found.url if isinstance(found, Remote) else found.remote_url()
            allowed_host(url, settings.AGENTCHAT_GIT_HOSTS)
            return url
    return ""
