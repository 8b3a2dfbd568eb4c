"""The one place that decides whether a tool call may run.

What the model was offered is a convenience. The gate judges each call when it is about to run,
by the rows as they are then.
"""

from dataclasses import dataclass, replace
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from apps.agent.agent import Agent
from apps.agent.prompt import prompts
from apps.agent.rights import Rights
from apps.contexts.models import Autonomy
from apps.plans.models import Plan, Step
from apps.plans.placeholders import marks
from apps.plans.scope import Scope, commands, commands_in_words, git_settings, writes_in_words
from apps.plans.services import answers
from apps.projects import services as projects
from apps.runs.models import Question, ToolCall
from apps.runs.services import calls
from apps.sql import Prepared
from apps.text import listing
from apps.tools import SIGNATURES, TOOLS, writing
from apps.tools.base import Permission, Signature, ToolError
from apps.tools.commands import EXECUTE_COMMAND, ExecuteCommand
from apps.tools.conversation import PROPOSE_DELIVERY

_DELETING = [
    name for name, tool in SIGNATURES.items() if Permission.DELETE_FILES in tool.permissions
]
_WHOLE_NETWORK = (
    "This command gets the server’s whole network, with its private addresses, "
    "and so can send the workspace anywhere."
)


@dataclass(frozen=True)
class Allow:
    tool: Signature[Any]
    approved_diff: str = ""
    """The change that the user saw and allowed."""
    whole_network: bool = False


@dataclass(frozen=True)
class Ask:
    tool: Signature[Any]
    reason: str
    severity: Question.Severity = Question.Severity.MAJOR
    about: str = ""
    whole_network: bool = False
    suggested_prefix: str = ""


@dataclass(frozen=True)
class Refuse:
    reason: str
    status: ToolCall.Status = ToolCall.Status.DENIED


class FillIn:
    """The call has placeholders, so it goes on a plan's card with a form."""


class Happened:
    """A crash cut the call off, and the user says that it took effect."""


Verdict = Allow | Ask | FillIn | Happened | Refuse


def decide(agent: Agent, call: ToolCall) -> Verdict:
    if not call.was_cut_off:
        return _judge(agent, call)
    answer = call.questions.filter(kind=Question.Kind.RECOVER).values_list("answer").last()
    if answer == (Question.DONE,):
        return Happened()
    verdict = _judge(agent, call) if answer == (Question.RETRY,) else None
    if not verdict or isinstance(verdict, Refuse):
        return Refuse(calls.UNKNOWN, ToolCall.Status.UNKNOWN)
    return verdict


def _judge(agent: Agent, call: ToolCall) -> Verdict:
    rights = agent.rights
    if not (tool := rights.tools.get(call.name)):
        # A replay has no source, so it is not offered that one, and must give the same answer.
        names = ", ".join(tool.name for tool in rights.offered if tool is not PROPOSE_DELIVERY)
        return Refuse(f"There is no tool named {call.name[:100]!r}. Use one of: {names}.")
    if agent.store.has_questions and call.reply_id and _withdrawn(call.reply_id):
        return Refuse(prompts.text("overtaken"), ToolCall.Status.CANCELLED)
    # Execute filled in the plan's own calls. Text like a placeholder there is a person's value.
    unfilled = not call.is_planned and marks.lacks_values(call.name, call.arguments)
    if unfilled and not agent.parent and call.name in rights.plannable:
        return FillIn()  # in Planner too, since it only proposes
    if reason := rights.bar(tool, planned=call.is_planned):
        return Refuse(reason)
    if unfilled and not marks.only_in_content(call.name, call.arguments):
        return Refuse(prompts.text("unfilled"))
    try:
        arguments = tool.parse(call.arguments)
    except ToolError as error:
        return Refuse(str(error), ToolCall.Status.FAILED)
    if tool.read_only:
        return Allow(tool)
    network = isinstance(arguments, ExecuteCommand) and arguments.network
    return _for_effect(agent, call, tool, network=network, unfilled=unfilled)


def _for_effect(
    agent: Agent, call: ToolCall, tool: Signature[Any], *, network: bool, unfilled: bool
) -> Verdict:
    rights = agent.rights
    # "Plan this" forbids effects until a plan runs. It doesn't bind a running plan's steps.
    if not agent.step and (agent.parent or agent).history.intent:
        return Refuse(prompts.text("plan_first"))
    if network and not rights.network:
        return Refuse(prompts.text("no_network"))
    if rights.needs_review and (problem := _not_reviewed(agent, call)):
        return Refuse(problem)
    if agent.store.has_questions and (approval := _approval.first(call.pk)):
        if approval.answer != Question.ALLOW:
            return Refuse(with_reason(prompts.text("denied"), approval))
        return Allow(tool, approval.diff, approval.whole_network and rights.may_open_network)
    risk = _risk(rights, tool, network)
    if unfilled:
        reason = "The text has what looks like a placeholder. Allow keeps it as written."
        return _also(risk, Ask(tool, reason))
    # Without the proxy a command would get the whole network, so that always needs approval.
    waived = risk if risk and network and not rights.has_proxy else Allow(tool)
    approved = bool(agent.step and agent.step.plan.approver_id)
    if approved and call.is_planned:
        return waived
    if not approved and rights.offers_plans and _follows_a_plan(call):
        reason = "The plan has ended, and this was not part of it."
        return _also(risk, Ask(tool, reason, about=Question.About.EXTRA))
    # What still asks once the call is known to be in scope.
    usual = waived if rights.conversation.autonomy == Autonomy.AUTO else risk or Allow(tool)
    in_scope = _in_scope(agent, agent.step, call) if agent.step and not call.is_planned else None
    if agent.step and in_scope is False:
        ask = Ask(tool, writes_in_words(agent.step), about=Question.About.SCOPE)
    elif isinstance(usual, Ask) or (approved and in_scope):
        return usual
    elif reason := _by_autonomy(rights, call, tool):
        ask = Ask(tool, reason)
    else:
        return usual
    if agent.step and tool is EXECUTE_COMMAND:
        return _for_command(agent.step, call.arguments["command"], ask, risk, usual)
    return _also(risk, ask)


def _for_command(step: Step, command: str, ask: Ask, risk: Ask | None, usual: Verdict) -> Verdict:
    """Spare a step's command its card if it has an allowed prefix, or else offer one there.

    This comes after the test against the reviewed scope, which a prefix so never widens.
    """
    allowed = answers.allowed_prefixes(step.plan_id)
    prefixes = [*((ask.about and step.spec.commands) or []), *allowed]
    if commands.matches_a_prefix(prefixes, command):
        return usual
    if ask.about:
        ask = replace(ask, reason=commands_in_words(step, command, allowed))
    prefix = commands.suggested_prefix(prefixes, command) if isinstance(usual, Allow) else ""
    fits = len(prefix) <= answers.PREFIX_CHARACTERS
    return replace(_also(risk, ask), suggested_prefix=prefix if fits else "")


def with_reason(text: str, card: Question) -> str:
    """Add to the news of a denial the reason that was given, if any."""
    return f"{text}\n{prompts.text('denied_because', reason=card.reason)}" if card.reason else text


@Prepared
def _approval(call_id: int) -> QuerySet[Question]:
    return Question.objects.filter(call=call_id, kind=Question.Kind.APPROVE).reverse()[:1]


def _not_reviewed(agent: Agent, call: ToolCall) -> str:
    """Say why no colleague has approved this call, or return ""."""
    if not (agent.step and Plan.objects.approved().filter(pk=agent.step.plan_id).exists()):
        return prompts.text("needs_review")
    if call.is_planned or _in_scope(agent, agent.step, call) is not False:
        return ""
    if call.name == EXECUTE_COMMAND.name:
        scope = commands_in_words(agent.step, call.arguments["command"])
    else:
        scope = writes_in_words(agent.step)
    return prompts.text("beyond_review", scope=scope)


def _in_scope(agent: Agent, step: Step, call: ToolCall) -> bool | None:
    """Whether the call stays in its step's scope. None if the step sets no scope for such calls."""
    scope = Scope.of(step)
    if call.name == EXECUTE_COMMAND.name:
        return None if scope.commands is None else scope.may_run(call.arguments["command"])
    if call.name not in TOOLS or scope.writes is None:
        return None
    workspace = agent.context.workspace
    if (path := writing.target(call.name, call.arguments, workspace)) is None:
        return False
    hooks = git_settings.hooks_folders(workspace)
    is_git_setting = git_settings.is_setting_or_hook(
        path, in_home=False, is_link=False, hooks=hooks
    )
    return scope.may_merge(path, in_home=False, only_by_name=is_git_setting)


def _follows_a_plan(call: ToolCall) -> bool:
    return Plan.objects.filter(run=call.run_id).exclude(status=Plan.Status.RUNNING).exists()


def _also(risk: Ask | None, ask: Ask) -> Ask:
    """Combine two reasons to ask into one card."""
    return replace(risk, reason=f"{ask.reason} {risk.reason}", about=ask.about) if risk else ask


@Prepared
def _withdrawn(reply_id: int) -> QuerySet[Question, tuple[UUID]]:
    """The cards of this reply that were withdrawn because the user sent something else."""
    cards = Question.objects.filter(status=Question.Status.WITHDRAWN, call__reply=reply_id)
    return cards.values_list("pk")


def _risk(rights: Rights, tool: Signature[Any], network: bool) -> Ask | None:
    """Return the approval that an effect needs, in scope or not, if Undo can't take it back."""
    if Permission.EXECUTE_COMMANDS in tool.permissions and not rights.sandboxed:
        reason = "This command has no sandbox: it can reach all that the server's account can."
        return Ask(tool, reason, Question.Severity.CRITICAL)
    if network and rights.may_open_network:
        return Ask(tool, _WHOLE_NETWORK, Question.Severity.CRITICAL, whole_network=True)
    if network:
        hosts = listing(projects.policy(rights.project).hosts) or "none yet"
        reason = f"This command can send the workspace over the network to allowed hosts: {hosts}."
        return Ask(tool, reason)
    if Permission.WRITE_EXTERNAL in tool.permissions:
        return Ask(tool, "This changes something outside the workspace.")
    return None


def _by_autonomy(rights: Rights, call: ToolCall, tool: Signature[Any]) -> str:
    """Say why the conversation's autonomy asks about this call, or return ""."""
    autonomy = rights.conversation.autonomy
    if autonomy == Autonomy.ASK:
        return "This conversation asks before every change and command."
    if autonomy != Autonomy.AUTO and tool.name in _DELETING and _has_deleted(call):
        return "The agent has already deleted a file in this turn."
    return ""


def _has_deleted(call: ToolCall) -> bool:
    took_effect = (ToolCall.Status.STARTED, ToolCall.Status.DONE, ToolCall.Status.UNKNOWN)
    deletions = ToolCall.objects.filter(run=call.run_id, name__in=_DELETING)
    return deletions.filter(status__in=took_effect).exists()
