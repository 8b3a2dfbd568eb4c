"""Making a record from a conversation's rows."""

import json
from collections.abc import Iterator
from uuid import UUID

from django.conf import settings
from django.db import OperationalError, ProgrammingError

from apps.accounts.encryption import decrypt
from apps.accounts.models import GitToken
from apps.agent.prompt import prompts
from apps.connectors.models import Connection, Provider
from apps.contexts.journal import Kind
from apps.contexts.models import Context, Entry, Json
from apps.contexts.revisions import snapshot
from apps.errors import Missing, Refusal
from apps.installation.keys import api_key, cloud_secrets
from apps.media import without_data
from apps.plans.models import Plan
from apps.replays import names, transcripts
from apps.replays.record import Finding, Record, Strays
from apps.runs.models import ModelCall, Question, Run, ToolCall
from apps.text.redaction import Redactor
from apps.tools import SIGNATURES, TOOLS

_MASK = "[secret]"
# Local model servers take any key, and masking one such as "x" would only garble the text.
_SHORTEST = 8
# The loop carries these out itself, so a replay does too.
_THE_LOOPS_OWN = SIGNATURES.keys() - TOOLS.keys()
_NOT_EVENTS = (Kind.CREATE, Kind.WINDOW, Kind.FINDING, Kind.MODEL_ERROR)
Timed = tuple[int, Json]


def by_id(typed: str) -> Record:
    """For operators' commands, which may read anyone's conversation."""
    try:
        id = UUID(typed.strip())
        if plan := Plan.objects.filter(pk=id).first():
            raise Missing(
                f"That is a plan's id. Its conversation is {plan.context_id}: give that id "
                "instead, or use `agentchat replay_plan` to run the plan's steps again."
            )
        conversation = Context.objects.get(pk=id, parent=None)
    except (ValueError, Context.DoesNotExist):
        raise Missing(f"There is no conversation with the id {typed[:100]!r}.") from None
    except (OperationalError, ProgrammingError) as error:
        raise Refusal(f"{error}. Has `agentchat serve` been run yet?") from None
    return export(conversation)


def export(conversation: Context) -> Record:
    with snapshot():
        record = _read(conversation)
    return Record.model_validate_json(masked(record.model_dump_json(), conversation))


def _read(conversation: Context) -> Record:
    journal = list(conversation.journal.all())
    if not journal or journal[0].kind != Kind.CREATE:
        raise Refusal(
            "This conversation is older than the recording of actions, so it can't be replayed."
        )
    agents = names.agents(conversation)
    calls = {call.pk: call for call in ToolCall.objects.filter(run__context=conversation)}
    # A crash is noted at the revision of the last write before it, so the journal goes last.
    timed = [
        *_model_answers(conversation, journal, agents),
        *_tool_answers(calls, agents),
        *_noted(conversation, journal, calls, agents),
    ]
    windows = [entry.details for entry in journal if entry.kind == Kind.WINDOW]
    working = conversation.runs.filter(status__in=[Run.Status.QUEUED, Run.Status.RUNNING])
    return Record(
        title=conversation.title,
        **journal[0].details,
        windows={window["model"]: window["tokens"] for window in windows},
        unfinished=working.exists(),
        events=_in_order(timed),  # type: ignore[arg-type]  # pydantic reads the dicts
        strays=_strays(conversation),
        findings=[Finding(**entry.details) for entry in journal if entry.kind == Kind.FINDING],
        transcript=transcripts.of(conversation),
    )


def _in_order(timed: list[Timed]) -> list[Json]:
    """Sort by revision. Facts are noted as a run starts, but go before the event that began it."""
    events: list[Json] = []
    for _, event in sorted(timed, key=lambda item: item[0]):
        events.insert(len(events) - (event["kind"] == Kind.FACTS), event)
    return events


def _model_answers(
    conversation: Context, journal: list[Entry], agents: dict[UUID, str]
) -> Iterator[Timed]:
    errors = (entry.details for entry in journal if entry.kind == Kind.MODEL_ERROR)
    failures = {details.pop("call"): details for details in errors}
    for call in ModelCall.objects.filter(run__context=conversation).defer("aside_json"):
        if not call.events_json:
            raise Refusal(
                "This conversation's sub-agents ran with AGENTCHAT_KEEP_SUB_AGENT_EVENTS off, "
                "so it can't be replayed."
            )
        answer = {
            "kind": "model",
            "agent": agents[call.context_id],
            "phase": call.phase,
            "events": json.loads(call.events_json),
            "failure": failures[call.pk] | {"text": call.error} if call.error else None,
            "interrupted": not (call.error or call.stop_reason),
        }
        yield call.saved_revision, answer


def _tool_answers(calls: dict[int, ToolCall], agents: dict[UUID, str]) -> Iterator[Timed]:
    not_run = [prompts.text(name) for name in ("changed_since", "happened", "happened_in_layer")]
    for call in calls.values():
        ran = call.started_at and call.name not in _THE_LOOPS_OWN and call.result not in not_run
        if ran and call.status in (ToolCall.Status.DONE, ToolCall.Status.FAILED):
            result = {"kind": "tool", "text": call.result, "is_error": call.went_wrong}
            result |= {"exit_code": call.exit_code, "media": without_data(call.media)}
            yield call.revision, _about(call, agents) | result


def _strays(conversation: Context) -> list[Strays]:
    cards = Question.objects.shown_in(conversation).filter(about=Question.About.STRAYS)
    runs, calls = (names.runs(conversation), names.calls(conversation)) if cards else ({}, {})
    return [
        Strays(run=runs[card.run_id], suspects=[calls[card.call]], diff=card.diff)
        for card in cards
        if card.call
    ]


def _noted(
    conversation: Context, journal: list[Entry], calls: dict[int, ToolCall], agents: dict[UUID, str]
) -> Iterator[Timed]:
    plans, questions = names.plans(conversation), names.questions(conversation)
    for entry in (entry for entry in journal if entry.kind not in _NOT_EVENTS):
        event = {"kind": entry.kind, **entry.details}
        if call := event.pop("call", None):
            event |= _about(calls[call], agents)
        if plan := event.pop("plan", None):
            event["plan"] = plans[UUID(plan)]
        if "undone" in event:
            event["undone"] = list(map(tuple, event["undone"]))
        if question := event.pop("question", None):
            event["question"] = questions[UUID(question)]
        yield entry.revision, event


def _about(call: ToolCall, agents: dict[UUID, str]) -> Json:
    return {"agent": agents[call.context_id], "name": call.name, "arguments": call.arguments}


def masked(text: str, conversation: Context) -> str:
    """Hide the secrets that this server knows. A file or a message may have held one."""
    owner = conversation.owner_id
    stored = [
        *Connection.objects.filter(user=owner).values_list("encrypted_credential", flat=True),
        *GitToken.objects.filter(user=owner).values_list("encrypted_token", flat=True),
        *Provider.objects.values_list("encrypted_client_secret", flat=True),
    ]
    credentials = map(decrypt, stored)
    own = (settings.SECRET_KEY, settings.EMAIL_HOST_PASSWORD, settings.AGENTCHAT_OIDC_CLIENT_SECRET)
    for secret in (api_key(), *cloud_secrets(), *own, *credentials):
        if len(secret) >= _SHORTEST:
            text = text.replace(json.dumps(secret)[1:-1], _MASK).replace(secret, _MASK)
    secrets = conversation.project.secrets().values() if conversation.project else ()
    return Redactor(*secrets, mark=_MASK).text(text) if secrets else text
