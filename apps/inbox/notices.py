"""News of unattended work, which stays in the inbox until it is dismissed."""

from uuid import UUID

from apps.accounts import alerts
from apps.accounts.models import User
from apps.contexts.models import Context
from apps.errors import Missing
from apps.inbox.models import Notice

Kind = Notice.Kind


def post(
    user_id: int, kind: Kind, text: str, detail: str, link: str, context: Context | None = None
) -> None:
    Notice.objects.create(
        user_id=user_id, kind=kind, text=text, detail=detail, link=link, context=context
    )
    alerts.on_commit(user_id)


def dismiss(user: User, notice_id: UUID) -> None:
    if not Notice.objects.filter(user=user, pk=notice_id).delete()[0]:
        raise Missing("There is no such notice. It may have been dismissed already.")
    alerts.on_commit(user.pk)


def withdraw(user_id: int, link: str, *kinds: Kind) -> None:
    """Remove notices that are no longer true."""
    Notice.objects.filter(user=user_id, link=link, kind__in=kinds).delete()
    alerts.on_commit(user_id)
