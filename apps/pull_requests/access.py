"""From a conversation to its forge, its token and its request."""

from django.conf import settings

from apps.accounts import git_tokens
from apps.accounts.models import User
from apps.changes import sources
from apps.contexts.models import Context
from apps.errors import Missing, Refusal
from apps.forges import hosts
from apps.pull_requests.models import PullRequest


def latest(context: Context) -> PullRequest:
    if not (found := context.pull_requests.first()):
        raise Missing("This conversation has no pull request.")
    return found


def remote(context: Context) -> hosts.Remote:
    if not (url := sources.remote_url(context)):
        raise hosts.Unsupported(
            "A pull request needs a source that is a git URL, or a folder with a remote on an "
            "allowed git host. This conversation has neither."
        )
    return hosts.locate(url, settings.AGENTCHAT_FORGES)


def token(user: User, remote: hosts.Remote) -> str:
    if remote.host not in map(str.lower, settings.AGENTCHAT_GIT_HOSTS):
        raise Refusal(f"The git host {remote.host} is no longer allowed.")
    if not (login := git_tokens.login(user, remote.url)):
        raise Refusal(f"You have no git token for {remote.host}. Add one on your account page.")
    return login.token
