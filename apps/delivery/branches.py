"""The branch that a conversation has pushed: where it is, and whether it is still its own."""

from django.db import transaction
from django.db.models import Q

from apps.audit import trail
from apps.changes import sources
from apps.contexts.models import Context
from apps.delivery.models import Push
from apps.errors import Stale
from apps.workspaces.branching.places import Folder, Place, Taken


def last_push(context: Context) -> Push | None:
    return context.pushes.arrived().first()


def places_of(context: Context, source: Place, branch: str) -> list[Place]:
    """Return where the branch is: in the source, and on a folder's remote if it has gone there."""
    sent = context.pushes.arrived().filter(branch=branch).exclude(url="")
    if isinstance(source, Folder) and sent.exists() and (url := sources.remote_url(context)):
        return [source, sources.remote(context, url)]
    return [source]


def fetch(context: Context, place: Place, branch: str) -> str:
    """Return the tip of the conversation's branch there, or "". Refuse one that is not its own."""
    if not (tip := place.fetch_branch(branch)):
        return ""
    pushes, mirror = context.pushes.filter(branch=branch), place.mirror
    own = next((push for push in pushes if mirror.contains([tip], push.commit)), None)
    if not own and not pushes.arrived().exists():
        raise Taken(branch)
    # A clone's pushes from earlier releases have no `url`.
    here = Q(in_folder=True) if isinstance(place, Folder) else ~Q(url="", in_folder=True)
    if not own or pushes.arrived().filter(here, pk__gt=own.pk).exists():
        raise Stale(
            f"The branch {branch} of {place} has been rewritten since this conversation pushed it, "
            "so it is left alone. Push under another name."
        )
    mirror.mark_as_pushed({own.commit} - mirror.pushed())
    if not own.arrived:
        confirm(own, [place])
    return tip


def confirm(push: Push, places: list[Place]) -> None:
    """Record that a push has arrived. One that a crash cut off is found by the next `fetch`."""
    subject = f"{push.commit} to {push.branch} of {' and '.join(map(str, places))}"
    with transaction.atomic():
        push.arrived, push.in_folder = True, any(isinstance(each, Folder) for each in places)
        push.save()
        context = push.context
        trail.record(context.owner, trail.Action.PUSHED, context, subject, push.paths)
