from apps.accounts.models import User
from apps.audit.models import Record
from apps.contexts.models import Context
from apps.text import clean, shorten

Action = Record.Action
SUBJECT_CHARACTERS = 1000
DETAILS_CHARACTERS = 100_000


def record(user: User, action: Action, context: Context, subject: str, details: str = "") -> None:
    """Call this in the transaction that makes the change, if there is one."""
    Record.objects.create(
        user=user,
        username=user.username,
        action=action,
        subject=clean(shorten(subject, SUBJECT_CHARACTERS)),
        details=clean(shorten(details, DETAILS_CHARACTERS)),
        owner_id=context.owner_id,
        owner_name=context.owner.username,
        conversation=context.pk,
        title=context.title,
    )
