"""What a rewind or a restore would do, to be told before it is done."""

from collections.abc import Iterator
from dataclasses import dataclass

from apps.changes import baseline
from apps.changes.models import Change, deltas_of, paths_of
from apps.contexts.models import Context, Message, Rewind
from apps.plans.models import Plan
from apps.rewinds import cuts, files, outside, plans, rows, services
from apps.rewinds.cuts import Cut
from apps.text import listing
from apps.tools.commands import EXECUTE_COMMAND
from apps.workspaces import snapshots
from apps.workspaces.snapshots import FileDiff

MAX_MESSAGES = 200
_SAID = (Message.Speaker.USER, Message.Speaker.ASSISTANT)


@dataclass(frozen=True)
class Preview:
    revision: int
    message_count: int
    """How many of the user's and the agent's messages are taken back."""
    plans: list[Plan]
    files: list[FileDiff]
    overwritten: list[str]
    also: list[str]
    """What else changes, in sentences."""
    stays: list[str]
    """What can't be taken back, in sentences."""


def of_rewind(context: Context, message: Message) -> Preview:
    cut = cuts.before(context, message)
    also = list(_earlier_plans(cut))
    if cut.messages.first() not in (message, None):
        also.insert(0, "All the work that this message came in the middle of, from its start.")
    if rows.was_planner(cut):
        also.append("The role goes back to Planner.")
    return _preview(cut, also)


def of_restore(context: Context, rewind: Rewind) -> Preview:
    return _preview(cuts.of(context, rewind), [], rewind)


def messages_in(rewind: Rewind) -> list[Message]:
    """The first of the messages that a person saw, in the part that a rewind has set aside."""
    its = Message.objects.filter(context=rewind.context_id, rewound_by=rewind.revision)
    shown = its.filter(speaker__in=_SAID, cut_off=False).exclude(text="", attachments=[])
    drawn = shown.exclude(type__in=[Message.Type.TOOL_CALL, Message.Type.TOOL_RESULT])
    return list(drawn.defer("blocks_json").order_by("revision", "id")[:MAX_MESSAGES])


def draft(context: Context, message: Message) -> str:
    """The text to edit. An answer quotes its question, since that is taken back with it."""
    asked = cuts.before(context, message).messages.filter(type=Message.Type.QUESTION)
    question = asked.filter(revision__lte=message.revision).last()
    return f"> {question.text}\n\n{message.text}" if question else message.text


def _preview(cut: Cut, also: list[str], restored: Rewind | None = None) -> Preview:
    context = cut.context
    if services.check_not_working(context):
        also.append("The agent waits for an answer. It is stopped, and its questions are closed.")
    writes = files.to_write(cut, restored)
    if own := sorted(_own_paths(cut) & set(paths_of(writes.deltas))):
        also.append(f"What you have uploaded, edited or deleted since: {listing(own)}.")
    if any(cut.was_undone(each) != (each.status == each.Status.UNDONE) for each in cut.toggled):
        also.append("Each Undo and Redo of earlier work since then is taken back too.")
    if writes.deltas and context.plans.filter(
        status__in=Plan.STARTABLE, reviews__status="approved"
    ):
        also.append("Colleagues’ approvals end, as the files change.")
    said = cut.messages.filter(speaker__in=_SAID, type=Message.Type.TEXT, cut_off=False)
    return Preview(
        revision=context.revision,
        message_count=said.exclude(speaker=Message.Speaker.ASSISTANT, text="").count(),
        plans=list(cut.plans),
        files=snapshots.describe(context.workspace, writes.deltas, max_files=0)
        if writes.deltas
        else [],
        overwritten=writes.overwritten,
        also=also,
        stays=[*outside.for_people(cut), *_in_the_workspace(cut, writes.overwritten)],
    )


def _earlier_plans(cut: Cut) -> Iterator[str]:
    for plan, (status, _) in plans.earlier_states(cut).items():
        if status == Plan.Status.PROPOSED and plan.started_at:
            yield f"The run of the plan “{plan}” is taken back, and the plan is proposed again."
        elif status == Plan.Status.PROPOSED != plan.status:
            yield f"Version {plan.version} of the plan “{plan}” is proposed again."
        elif status != plan.status or cut.starts.filter(plan=plan).exists():
            yield f"The plan “{plan}” goes back to where it had stopped, and can be resumed."


def _own_paths(cut: Cut) -> set[str]:
    edited = paths_of(deltas_of(cut.edits.exclude(status=Change.Status.UNDONE)))
    return {*edited, *cut.uploads.values_list("path", flat=True)}


def _in_the_workspace(cut: Cut, overwritten: list[str]) -> Iterator[str]:
    context = cut.context
    if cut.calls.filter(name=EXECUTE_COMMAND.name).exclude(started_at=None).exists():
        yield (
            "What commands did to ignored files, to the home folder and in .git, "
            "such as installed packages and commits."
        )
    if cut.calls.filter(read_only=False).exists() and baseline.is_late(context):
        yield "Changes that were made before this server began to record them."
    if cut.began_at:
        unstored = context.uploads.filter(created_at__gte=cut.began_at, deltas_json="")
        if paths := sorted(set(unstored.values_list("path", flat=True)) - set(overwritten)):
            yield f"What you uploaded or deleted with no copy kept: {listing(paths)}."
