from apps.accounts.models import User
from apps.audit.models import Record
from apps.contexts.models import Context
from apps.text import clean, shorten

Action = Record.Action
SUBJECT_CHARACTERS = 1000
DETAILS_CHARACTERS = 100_000


def record(
    user: User, action: Action, context: Context | None, subject: str, details: str = ""
) -> None:
    """Call this in the transaction that makes the change, if there is one."""
    entry = Record(
        user=user,
        username=user.username,
        action=action,
        subject=clean(shorten(subject, SUBJECT_CHARACTERS)),
        details=clean(shorten(details, DETAILS_CHARACTERS)),
    )
    if context:
        entry.owner, entry.owner_name = context.owner, context.owner.username
        entry.conversation, entry.title = context.pk, context.title
    entry.save()
