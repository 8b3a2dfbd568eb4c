"""Facts that change during a conversation, such as the date, the workspace and the project.

They go to the model as notes within user turns, since the system prompt is frozen.
"""

import json
import re
from contextlib import suppress
from datetime import timedelta

from django.utils import timezone

from apps.agent.agent import Agent
from apps.agent.model import limits
from apps.agent.plans import reports
from apps.agent.prompt import prompts
from apps.agent.rights import Rights
from apps.changes import groups
from apps.changes.models import Change, deltas_of, paths_of
from apps.connectors.tools import ProviderTool
from apps.contexts.models import Context, Message, Readiness
from apps.errors import Refusal
from apps.plans.models import Step
from apps.projects import services as projects
from apps.projects.models import Project, SetUp
from apps.text import clean, fenced, listing
from apps.workspaces import files, generated

_UNDONE_WORKS = 50
_UPDATES = 5
_CLOCK = re.compile(r"\d\d:\d\d")
_CLOCK_HOLDS = timedelta(minutes=10)
_TOP_LEVEL_NAMES = 100
_LOG_CHARACTERS = 3000
_WHY_NOT_COPIED = "as ignored, a credential file or a virtualenv"


def new(agent: Agent) -> dict[Message.Topic, str]:
    """Return the notes that differ from what the model was last told."""
    notes = {
        Message.Topic.SITUATION: _situation(agent),
        **_surroundings(agent),
        **_provider_instructions(agent.rights),
        **limits.note(agent),
    }
    if agent.history.intent == Message.Intent.REFINE:
        plan = agent.context.plans.order_by("card_id").last()
        if plan and plan.awaits_next_version:
            note = prompts.text("refine", version=plan.version, plan=plan.as_json())
            notes[Message.Topic.PLAN] = note
    if agent.step and Message.Topic.PLAN not in agent.history.notes:
        notes[Message.Topic.PLAN] = reports.background(agent.step)
    if agent.store.has_undone_changes and _may_have_missed(agent) and (undone := _undone(agent)):
        notes[Message.Topic.UNDO] = prompts.text("undone", works=undone)
    if agent.store.has_edits and _may_have_missed(agent) and (edits := _edits(agent)):
        notes[Message.Topic.EDITS] = prompts.text("files_edited", edits=edits)
    if agent.store.has_updates and _may_have_missed(agent):
        notes[Message.Topic.UPDATES] = prompts.text("updated", updates=_updates(agent))
    if agent.store.has_rewinds and _may_have_missed(agent) and (effects := _rewound(agent)):
        notes[Message.Topic.REWOUND] = prompts.text("rewound", effects=effects)
    return {t: note for t, note in notes.items() if agent.history.notes.get(t) != clean(note)}


def _provider_instructions(rights: Rights) -> dict[Message.Topic, str]:
    """Return the instructions of the providers whose tools the agent can call or plan with."""
    tools = rights.offered if rights.sub_profile else rights.plannable.values()
    said = {
        tool.provider: tool.instructions
        for tool in tools
        if isinstance(tool, ProviderTool) and tool.instructions and rights.is_loaded(tool)
    }
    # With no "<" in it, a provider's text can't pass for a note of ours.
    quoted = json.dumps(said, ensure_ascii=False).replace("<", "\\u003c")
    return {Message.Topic.PROVIDERS: prompts.text("providers", instructions=quoted)} if said else {}


def _may_have_missed(agent: Agent) -> bool:
    """Whether to check for the user's own changes: at a run's first request, or after a summary."""
    if agent.parent and not agent.step:
        return False
    return not agent.counts.requests or Message.Topic.SITUATION not in agent.history.notes


def _undone(agent: Agent) -> str:
    conversation = agent.parent.context if agent.parent else agent.context
    lines = []
    for work in groups.of(conversation):
        if agent.step and not _concerns(work, agent.step):
            continue
        what = "; ".join(s.spec.action for s in work.steps) or f"the turn “{work.request}”"
        what = "the user's own edit" if work.is_edit else what
        undone = "Undone" if work.undone else "Partly undone"
        for status, state in ((Change.Status.UNDONE, undone), (Change.Status.REDONE, "Made again")):
            if deltas := deltas_of(change for change in work.changes if change.status == status):
                lines.append(f"- {state}: {what[:200]} ({listing(paths_of(deltas))})")
    return "\n".join(lines[-_UNDONE_WORKS:])


def _edits(agent: Agent) -> str:
    """They are numbered, so that one more edit of the same file always makes a new note."""
    conversation = agent.parent.context if agent.parent else agent.context
    edits = Change.objects.made_in(conversation).filter(run__is_edit=True)
    lines = [
        f"- {'Revert' if edit.revert_of else 'Edit'} {number}: {listing(paths_of(edit.deltas))}"
        for number, edit in enumerate(edits, 1)
        if edit.status != Change.Status.UNDONE
    ]
    return "\n".join(lines[-_UNDONE_WORKS:])


def _updates(agent: Agent) -> str:
    """They are numbered, like edits."""
    lines = [
        f"- Update {number}: {listing(paths_of(update.deltas))}"
        + (f". It left conflicts in {listing(update.conflicts)}" if update.conflicts else "")
        for number, update in enumerate(agent.rights.conversation.updates.all(), 1)
    ]
    return clean("\n".join(lines[-_UPDATES:])).replace("<", "\\u003c")


def _rewound(agent: Agent) -> str:
    """List what the parts that are rewound did outside the workspace."""
    rewinds = agent.rights.conversation.rewinds.filter(restored_revision=None)
    effects = [each for listed in rewinds.values_list("outside", flat=True) for each in listed]
    lines = [f"- {effect}" for effect in effects[-_UNDONE_WORKS:]]
    if more := len(effects) - len(lines):
        lines.append(f"- And {more:,} earlier ones.")
    return "\n".join(lines).replace("<", "\\u003c")


def _concerns(work: groups.ChangeGroup, step: Step) -> bool:
    """Whether a step should hear of an Undo: of its own plan's work, or since it began."""
    return any(other.plan_id == step.plan_id for other in work.steps) or any(
        change.revision > step.started_revision for change in work.changes
    )


def _situation(agent: Agent) -> str:
    """Return the note on date, branch and role.

    If only the time has changed, keep the old note unless it is ten minutes old and the user has
    just written.
    """
    note = clean(facts(agent))
    told = agent.history.notes.get(Message.Topic.SITUATION, "")
    if _CLOCK.sub("", note, count=1) != _CLOCK.sub("", told, count=1):
        return note
    is_old = timezone.now() - agent.history.noted_at[told] > _CLOCK_HOLDS
    return note if is_old and agent.history.unanswered_ids() else told


def facts(agent: Agent) -> str:
    rights, zone = agent.rights, agent.rights.owner.zone
    unloaded = ", ".join(f"{name} ({count} tools)" for name, count in rights.unloaded.items())
    return prompts.text(
        "situation",
        date=f"{timezone.localdate(timezone=zone):%A, %Y-%m-%d}",
        time=f"{timezone.localtime(timezone=zone):%H:%M}",
        zone=zone,
        branch=agent.context.workspace.branch() or "none",
        role=rights.role,
        network=_network(rights),
        unloaded=f" Categories to get with load_tools: {unloaded}." if unloaded else "",
    )


def _network(rights: Rights) -> str:
    if rights.has_proxy:
        hosts = listing(projects.policy(rights.project).hosts) or "none yet"
        return f"on request, to hosts that the user allows (so far: {hosts})"
    if rights.may_open_network:
        return "on request"
    return "none, as this server's sandbox can't limit it to allowed hosts"


def _surroundings(agent: Agent) -> dict[Message.Topic, str]:
    """Describe the project as it is now, and the workspace if the history has no note on it."""
    rights, found = agent.rights, {}
    if Message.Topic.WORKSPACE not in agent.history.notes:
        found[Message.Topic.WORKSPACE] = _workspace(rights)
    if project := rights.project:
        found[Message.Topic.PROJECT] = prompts.text(
            "project",
            name=project.name,
            environment=_environment(rights.conversation, project),
            notes=f"\n\nThe team's notes on it:\n{project.notes}" if project.notes else "",
        )
    return found


def _workspace(rights: Rights) -> str:
    conversation = rights.conversation
    workspace = conversation.workspace
    state, left_out = conversation.git_state, conversation.not_copied
    kind = "clone" if conversation.is_clone else "folder" if conversation.source else "empty"
    names = []
    with suppress(Refusal):
        names = [entry.name + "/" * entry.is_dir for entry in files.entries(workspace)]
    return prompts.text(
        "workspace",
        folder=rights.sandbox.places(workspace)[0] if rights.sandbox else workspace.root,
        source=f" It is a copy of {conversation.source_name}." if conversation.source else "",
        files=listing(names, _TOP_LEVEL_NAMES) or "nothing yet",
        git=state and f"\nGit, when it was copied: {state}",
        not_copied=left_out and f"\nNot copied, {_WHY_NOT_COPIED}: {left_out}.",
        delivery=prompts.text(f"delivery_{kind}"),
    )


def _environment(conversation: Context, project: Project) -> str:
    if conversation.environment == Readiness.NONE:
        return prompts.text("environment_none")
    set_up = conversation.set_up or SetUp(command=project.setup)
    cautions = [
        conversation.environment_problem,
        set_up.refused_hosts and f"It was refused these hosts: {listing([*set_up.refused_hosts])}.",
        set_up.left_out and f"These held a secret, and were left out: {set_up.left_out}.",
    ]
    return prompts.text(
        f"environment_{conversation.environment}",
        command=fenced(set_up.command),
        made=clean(listing(sorted(generated.recorded(conversation.workspace)))) or "nothing",
        cautions="".join(f" {caution}" for caution in cautions if caution),
        log=fenced(set_up.log[-_LOG_CHARACTERS:]),
    )
