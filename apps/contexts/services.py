"""Creating and changing conversations, and appending to them."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from uuid import UUID, uuid4

from django.db import transaction
from django.utils.text import Truncator

from apps import sql
from apps.accounts.models import User
from apps.contexts import copying, journal, model_choice, quota
from apps.contexts.models import Autonomy, Context, Message, Role
from apps.contexts.revisions import changing
from apps.errors import Refusal
from apps.text import clean
from apps.workspaces.sources import history
from apps.workspaces.sources.rules import Progress, unquoted

MAX_TITLE = 200


def create(
    owner: User,
    *,
    title: str = "",
    role: Role = Role.ACTOR,
    autonomy: Autonomy = Autonomy.GUARDED,
    model: str | None = None,
    effort: str | None = None,
    source: str = "",
    branch: str = "",
    include_credentials: bool = False,
    progress: Progress = lambda text: None,
    context_id: UUID | None = None,
    announce: Callable[[UUID], None] = lambda context_id: None,
    on_copied: Callable[[Context], None] = lambda context: None,
) -> Context:
    """Make a conversation with its workspace. A refused source leaves nothing behind.

    `announce` is given the conversation's id before anything is made. `on_copied` is called once
    the source has been copied, before anyone else can see the conversation.
    """
    source = unquoted(clean(source))
    context = Context(owner=owner, title=_title(title), role=role, autonomy=autonomy, source=source)
    context.pk = context_id or uuid4()
    choice = model_choice.checked(model, effort)
    quota.check(owner.pk)
    copying.check(owner, source, branch := clean(branch).strip())
    announce(context.pk)
    (workspace := context.workspace).create()
    try:
        if source:
            fill = copying.copier(owner, source, branch, include_credentials)
            for field, value in fill(workspace, progress)._asdict().items():
                setattr(context, field, value)
            # Both read every file, so git's part is done on another core.
            with ThreadPoolExecutor(1) as pool:
                git_state = pool.submit(history.git_state, workspace)
                files_size = pool.submit(quota.size_of_files, workspace)
                on_copied(context)
            context.git_state, needed = git_state.result(), files_size.result()
            # The snapshot counts from now on, but only the source itself has to fit.
            context.disk_bytes = needed + quota.size_besides_files(workspace)
        else:
            context.disk_bytes = needed = quota.size(workspace)
        with transaction.atomic():
            # Locked, or two at once could each find room for itself.
            User.objects.select_for_update(no_key=True).get(pk=owner.pk)
            quota.check(owner.pk, needed)
            context.save(force_insert=True)
            journal.note(context.pk, 0, journal.Kind.CREATE, role=role, autonomy=autonomy)
            model_choice.store(context, choice, 0)
    except BaseException:
        workspace.delete()
        raise
    return context


def rename(context: Context, title: str) -> None:
    if not (title := _title(title)):
        raise Refusal("The title is empty. Type one first.")
    with changing(context.pk):
        context.title = title
        context.save(update_fields=["title"])


def set_role(context: Context, role: object) -> Role:
    """Return the role that it had. A run in progress is bound from its next call."""
    if role not in Role.values:
        raise Refusal("Invalid role. Must be 'planner' or 'actor'")
    with changing(context.pk) as revision:
        journal.note(context.pk, revision, journal.Kind.ROLE, role=role)
        context.refresh_from_db(fields=["role"])
        old, context.role = Role(context.role), str(role)
        context.save(update_fields=["role"])
    return old


def set_autonomy(context: Context, autonomy: str) -> None:
    if autonomy not in Autonomy.values:
        raise Refusal("Invalid autonomy. Must be 'ask', 'guarded' or 'auto'")
    with changing(context.pk) as revision:
        journal.note(context.pk, revision, journal.Kind.AUTONOMY, autonomy=autonomy)
        context.autonomy = autonomy
        context.save(update_fields=["autonomy"])


def _title(typed: str) -> str:
    if len(title := " ".join(clean(typed).split())) > MAX_TITLE:
        raise Refusal(f"A title can have {MAX_TITLE} characters; this one has {len(title):,}.")
    return title


def name_after(context: Context, text: str) -> None:
    """Give an untitled conversation the start of this text as its title."""
    if not context.title:
        sql.update(Context, {"id": context.pk, "title": ""}, title=title_from(text))


def title_from(text: str) -> str:
    return Truncator(" ".join(text[:MAX_TITLE].split())).chars(60)


def offer_plans(context: Context) -> None:
    """Give Actor the plan tool for good: taking it away again would cost the prompt cache."""
    sql.update(Context, {"id": context.pk}, offers_plans=True)


def system_message(
    context_id: UUID,
    revision: int,
    topic: Message.Topic,
    *,
    shown: str = "",
    sent: str = "",
    waits: bool = False,
) -> Message:
    """Return, unsaved, a notice that people are shown, a note that the model is sent, or both."""
    message = Message(
        context_id=context_id,
        revision=revision,
        speaker=Message.Speaker.SYSTEM,
        topic=topic,
        intent=Message.Intent.WAIT if waits else "",
        text=clean(shown),
    )
    message.blocks = [{"type": "text", "text": clean(sent)}] if sent else []
    return message


def add_system_message(context_id: UUID, revision: int, topic: Message.Topic, **parts: Any) -> None:
    system_message(context_id, revision, topic, **parts).save()


def tell(child: Context, revision: int, text: str) -> None:
    """Give a sub-agent a message in its user's place."""
    message = Message(context=child, revision=revision, speaker=Message.Speaker.USER, text=text)
    message.blocks = [{"type": "text", "text": text}]
    message.save()
