"""Apply: writing the pending changes to the source folder, after backing up what they replace.

The backups are outside the workspace, and so outlive it.
"""

import fcntl
import logging
import shutil
import stat
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.conf import settings
from django.utils import timezone
from django.utils.text import slugify

from apps.accounts.models import User
from apps.audit import trail
from apps.changes import baseline
from apps.changes.models import paths_of
from apps.contexts.models import Context, Message
from apps.contexts.revisions import changing
from apps.contexts.services import add_system_message
from apps.delivery import review, targets
from apps.delivery.models import Application
from apps.errors import Refusal, Stale
from apps.text import listing
from apps.workspaces import intents, snapshots
from apps.workspaces.paths import explained
from apps.workspaces.snapshots import writing
from apps.workspaces.sources import copying

logger = logging.getLogger(__name__)

_INTENT = "apply"
KEPT_DAYS = 30
ALWAYS_KEPT = 10


def apply(user: User, context: Context, tree: str) -> Application:
    """Write exactly the changes that were shown as `tree`, or on any conflict none of them."""
    target = targets.target(user, context)
    with _one_apply_at_a_time():
        intents.recover(settings.AGENTCHAT_DATA_DIR, _INTENT, _take_back)
        pending = baseline.pending(context)
        review.check(context, pending, tree, deltas := pending.against_source)
        if not deltas:
            raise Refusal("There are no changes to take out.")
        target.check([delta.path for delta in deltas])
        try:
            resolved = snapshots.resolve(context.workspace, target.folder, deltas, merge=False)
        except snapshots.Conflict as conflict:
            raise Stale(f"{conflict} Update from the source first.") from conflict
        backup = _back_up(target.folder, [delta.path for delta in resolved])
        batch = writing.prepare(target.folder, resolved)
        intent = {
            "context": str(context.pk),
            "earlier": context.applications.count(),
            "folder": str(target.folder),
            "backup": str(backup or ""),
            "batch": batch.to_json(),
        }
        try:
            with intents.recording(settings.AGENTCHAT_DATA_DIR, _INTENT) as note:
                note(intent)
                writing.write_batch(context.workspace, target.folder, batch)
                application = _record(user, context, pending, target.folder, backup)
        except Exception as error:
            intents.recover(settings.AGENTCHAT_DATA_DIR, _INTENT, _take_back)
            if not isinstance(error, Refusal):
                raise
            kept = f" Its backup is {backup}." if backup else ""
            raise Refusal(f"Apply failed and was rolled back: {error}{kept}") from error
    prune_backups()
    return application


def recover() -> None:
    """Take back every Apply that a crash cut off."""
    if intents.exist(settings.AGENTCHAT_DATA_DIR, _INTENT):
        with _one_apply_at_a_time():
            intents.recover(settings.AGENTCHAT_DATA_DIR, _INTENT, _take_back)


def _record(
    user: User, context: Context, pending: baseline.Pending, folder: Path, backup: Path | None
) -> Application:
    """An Apply counts as done once this commits."""
    paths = paths_of(pending.against_source)
    with changing(context.pk):
        baseline.move(context, pending)
        subject = f"{listing(paths)} to {folder}"
        trail.record(user, trail.Action.APPLIED, context, subject, "\n".join(paths))
        return context.applications.create(files=len(paths), backup=str(backup or ""))


def _take_back(intent: intents.Facts) -> None:
    folder, batch = Path(intent["folder"]), writing.Batch.from_json(intent["batch"])
    context = Context.objects.filter(pk=intent["context"]).first()
    if context and context.applications.count() > intent["earlier"]:
        return
    kept = f" Its backup is {intent['backup']}." if intent["backup"] else ""
    if folder.resolve() != folder or not folder.is_dir():
        text = f"An Apply was interrupted, and can't be taken back: {folder} has moved.{kept}"
    elif not context:
        writing.remove_drafts(folder, batch)
        text = f"An Apply to {folder} was interrupted, and its conversation is deleted.{kept}"
    elif left := writing.take_back(context.workspace, folder, batch):
        text = (
            f"An Apply to {folder} was interrupted. It has been taken back, except in files that "
            f"have changed since or can't be written: {listing(left)}.{kept}"
        )
    else:
        text = f"An Apply to {folder} was interrupted, and has been taken back.{kept}"
    logger.warning("%s", text)
    if context:
        with changing(context.pk) as revision:
            add_system_message(context.pk, revision, Message.Topic.WARNING, shown=text)


@contextmanager
def _one_apply_at_a_time() -> Iterator[None]:
    """Two conversations can share a source, and each must see what the other wrote."""
    with (_backups_folder() / ".lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _back_up(folder: Path, names: Iterable[str]) -> Path | None:
    """Copy those of the named files and links that exist. Return where to, if there are any."""
    with explained(str(folder)):
        items = [i for i in copying.find(folder, names) if not stat.S_ISDIR(i.found.st_mode)]
    if not items:
        return None
    prefix = f"{timezone.now():%Y%m%d-%H%M%S}-{slugify(folder.name)[:60]}-"
    with explained("The folder for backups"):
        backup = Path(tempfile.mkdtemp(prefix=prefix, dir=_backups_folder()))
    try:
        copying.copy(items, backup)
    except BaseException:
        shutil.rmtree(backup, ignore_errors=True)
        raise
    return backup


def prune_backups() -> None:
    """Remove the backups that are older than KEPT_DAYS, but never the newest ALWAYS_KEPT."""
    with suppress(OSError), _one_apply_at_a_time():
        # By the names that `_back_up` gives, so that nothing else in the folder is removed.
        found = sorted(_backups_folder().glob("[0-9]" * 8 + "-" + "[0-9]" * 6 + "-*"))
        for backup in found[:-ALWAYS_KEPT]:
            if time.time() - backup.stat().st_mtime > KEPT_DAYS * 24 * 3600:
                shutil.rmtree(backup, ignore_errors=True)


def _backups_folder() -> Path:
    home: Path = settings.AGENTCHAT_DATA_DIR / "applied"
    home.mkdir(mode=0o700, exist_ok=True)
    return home
