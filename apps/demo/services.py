"""The sample project, the visitor, and the codes that let them in."""

import secrets
import shutil
from pathlib import Path

from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.utils.crypto import constant_time_compare

from apps.accounts.models import User
from apps.changes import baseline
from apps.contexts.models import Context, Role
from apps.errors import Missing
from apps.workspaces import git

_AUTHOR = ("-c", "user.name=agentchat", "-c", "user.email=agentchat@localhost")

_codes: dict[str, bool] = {}
"""Each code, and whether it works only once."""


def sample() -> Path:
    """The demo's one source folder."""
    folder: Path = settings.AGENTCHAT_SOURCE_ROOTS[0]
    return folder


def make_sample() -> None:
    source = Path(__file__).with_name("sample")
    folder = shutil.copytree(source, sample(), ignore=shutil.ignore_patterns("__pycache__"))
    for command in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Split a bill evenly"]):
        git.run(folder / ".git", f"--work-tree={folder}", *_AUTHOR, *command, cwd=folder)


def new_code(*, once: bool = False) -> str:
    _codes[code := secrets.token_urlsafe(24)] = once
    return code


def admit(code: str) -> User:
    """Return the visitor: an administrator with no password, so a code is the only way in."""
    if not any(constant_time_compare(code, known) for known in list(_codes)):
        raise Missing("This link is wrong or used up. Open the one that the demo printed at start.")
    if _codes.get(code):
        _codes.pop(code, None)
    rights = {"is_staff": True, "is_superuser": True, "password": make_password(None)}
    return User.objects.get_or_create(username="visitor", defaults=rights)[0]


def start_tour(user: User) -> Context:
    return baseline.create_context(
        user, title="A tour of agentchat", role=Role.PLANNER, source=str(sample())
    )


def current_tour(user: User) -> Context:
    tours = Context.objects.owned_by(user).filter(source=str(sample()))
    return tours.order_by("created_at").last() or start_tour(user)
