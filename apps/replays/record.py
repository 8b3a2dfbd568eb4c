"""An export: what it holds, and its JSON file.

Raise VERSION with any change that an older agentchat would misread.
"""

import json
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from apps.contexts.models import Autonomy, Json, Role
from apps.errors import Refusal
from apps.text import json_files, validation_messages

FORMAT = "agentchat-conversation"
VERSION = 4
MAIN = "main"
"""The conversation's own agent. The others are named like "task 1" and "plan 1 step 2"."""

Count = Annotated[int, Field(ge=0, le=2**31 - 1)]
Rate = Annotated[Decimal, Field(ge=0, le=10**6)]
Number = Annotated[Count, Field(ge=1)]
MAX_MB = 256
_AGAIN = "Export the conversation again."


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class ProfileFacts(Part):
    name: str
    model: str
    tools: str
    read_only: bool
    max_iterations: Number
    patterns: str


class ProviderFacts(Part):
    name: str
    categories: str
    trust_read_only: bool
    tools: list[Json]


class Facts(Part):
    kind: Literal["facts"]
    has_key: bool
    sandbox: Literal["confined", "unconfined", "off"]
    network: bool
    """Whether the user may allow a command the whole network."""
    proxy: bool | None = None
    """Whether the sandbox offers the allowed hosts. Before version 4, `network` stood for both."""
    zone: str
    shows_narration: bool
    needs_review: bool = False
    coerces_arguments: bool = False
    """Before version 4, a call was stored as the model sent it, and refused for a wrong type."""
    recovers: bool = False
    """Before version 4, what the model service had refused was sent again."""
    settings: dict[str, bool | Count | str]
    prices: dict[str, tuple[Rate, Rate]] = {}
    """The operator's own, which decide where a budget pauses."""
    models: list[str] = []
    """Those that a conversation could have as its own."""
    profiles: list[ProfileFacts]
    providers: list[ProviderFacts]


class Action(Part):
    moment: Literal["", "queued", "mid_reply"] = ""
    """Whether the run had yet to be taken up, or the main agent had asked the model already."""


class Nth(Part):
    """One of an agent's questions or calls, by its position."""

    agent: str
    number: Number


class TextBlock(Part):
    type: Literal["text"]
    text: str


class MediaBlock(Part):
    type: Literal["image", "document"]
    source: Json


class Send(Action):
    kind: Literal["send"]
    text: str
    intent: Literal["", "plan"] = ""
    question: Nth | None = None
    attachments: list[str] = []
    blocks: list[TextBlock | MediaBlock] = []
    """Those of the attachments, without their data."""
    warnings: list[str] = []
    reason: str = ""
    allowed_prefix: str = ""


class Press(Action):
    kind: Literal["stop", "retry", "summarise"]


class SetRole(Action):
    kind: Literal["role"]
    role: Role


class SetAutonomy(Action):
    kind: Literal["autonomy"]
    autonomy: Autonomy


class SetModel(Action):
    kind: Literal["set_model"]
    model: str | None = None
    effort: str | None = None


class Decision(Action):
    kind: Literal["execute", "refine", "resume", "rehearse"]
    plan: Number
    skip: list[str] = []
    values: Json = {}
    budget_usd: str = ""
    reviewed: bool = False
    """Colleagues had approved it. Who they were, and what they said, is not recorded."""
    feedback: str = ""
    undone: list[tuple[Number, Number]] = []
    """The calls that Execute or Resume found undone, each by its step's number and its own."""
    keep_failed: bool = False
    """It went on after a step was accepted, and so tried no failed step again."""


class Correct(Action):
    """A step was accepted despite its check, or the reviewers answered a step's correction."""

    kind: Literal["waive", "verdict"]
    plan: Number
    step: Number
    approved: bool = True
    reason: str = ""


class EditPlan(Action):
    kind: Literal["edit"]
    plan: Number
    proposal: Json
    skip: list[str]
    values: Json
    budget_usd: str


class UseTemplate(Action):
    kind: Literal["template"]
    name: str
    proposal: Json


class Rewinding(Action):
    kind: Literal["rewind", "restore"]
    number: Number
    """Which of the user's messages, or for a restore which rewind, counting rewound ones too."""


class Restart(Part):
    kind: Literal["crash", "shutdown"]


class Failure(Part):
    type: str
    text: str
    retry_after: float | None = None
    maximum: Count | None = None
    counts_output: bool = False
    paths: list[Annotated[str, Field(pattern=r"^messages(\.[a-z_.]*[0-9]{1,9})+$")]] = []
    about: str = ""


class ModelAnswer(Part):
    kind: Literal["model"]
    agent: str
    phase: str
    events: list[Json]
    failure: Failure | None = None
    interrupted: bool = False


class ToolAnswer(Part):
    kind: Literal["tool", "preview"]
    agent: str
    name: str
    arguments: Json
    text: str
    is_error: bool
    exit_code: Annotated[int, Field(ge=-255, le=255)] | None = None
    """Of a command. Before version 4 it was not recorded."""
    media: list[MediaBlock] = []
    """The result's pictures and PDFs, without their data."""
    strays: str = ""
    """Only in older records: the diff of what a command changed outside its step's scope."""


class Strays(Part):
    """What a card showed as changed outside a scope."""

    run: Number
    suspects: list[Nth]
    diff: str


class Rehearsed(Part):
    """A rehearsal ended. What came of it steers nothing, so it is not recorded."""

    kind: Literal["rehearsed"]


class Finding(Part):
    """What the loop learnt from the files, such as whether a plan's edits apply."""

    question: str
    answer: str


Answer = ModelAnswer | ToolAnswer | Rehearsed
Event = Annotated[
    Facts
    | Send
    | Press
    | SetRole
    | SetAutonomy
    | SetModel
    | Decision
    | EditPlan
    | Correct
    | UseTemplate
    | Rewinding
    | Restart
    | Answer,
    Field(discriminator="kind"),
]


class StepOutcome(Part):
    action: str
    status: str
    result: str


class PlanOutcome(Part):
    version: Number
    status: str
    proposal: Json
    fields: list[str]
    values: Json
    steps: list[StepOutcome]


class Said(Part):
    speaker: str
    type: str
    text: str
    raw_text: str = ""
    given: str = ""
    """What only the model was meant to read: results, and a sub-agent's brief."""
    plan: PlanOutcome | None = None
    sources: list[str] = []
    """The addresses of the web pages that a reply cites."""


Transcript = dict[str, list[Said]]
"""Each agent's messages. How those of different agents interleave is left to chance."""


class Record(Part):
    format: str = FORMAT
    version: int = VERSION
    title: str
    role: Role
    autonomy: Autonomy
    windows: dict[str, Number]
    """What the service said of each model."""
    unfinished: bool
    """It was exported while the agent worked, so the last requests have no answer."""
    events: list[Event]
    strays: list[Strays] = []
    findings: list[Finding] = []
    transcript: Transcript


def dump(record: Record) -> str:
    """It is all ASCII, which no shell's code page can mangle and no terminal acts on."""
    return json.dumps(record.model_dump(mode="json"), indent=1).replace("\x7f", "\\u007f") + "\n"


def load(path: Path) -> Record:
    data = _json(path)
    if not (isinstance(data, dict) and data.get("format") == FORMAT):
        raise Refusal(f"{path} is not an agentchat export. `export_context` writes one.")
    if isinstance(version := data.get("version"), int) and version > VERSION:
        raise Refusal(
            f"{path} has format version {version}, and this agentchat reads up to {VERSION}. "
            "Upgrade agentchat."
        )
    if version not in range(1, VERSION + 1):
        raise Refusal(f"{path} is damaged: its version is not from 1 to {VERSION}. {_AGAIN}")
    try:
        # As text again, since pydantic's own parser refuses lone surrogates and deep nesting.
        return Record.model_validate_json(json.dumps(data), strict=True)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))[:200] or "the top"
        problem = validation_messages.from_pydantic(fault)[:300]
        raise Refusal(f"{path} is damaged at {place}: {problem}. {_AGAIN}") from None


def _json(path: Path) -> object:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_MB * 2**20 + 1)
    except OSError as error:
        raise Refusal(f"{path} can't be read: {error.strerror}.") from None
    if len(data) > MAX_MB * 2**20:
        raise Refusal(f"{path} is larger than {MAX_MB} MB, the limit for an export.")
    try:
        return json_files.parse(data, str(path))
    except Refusal as error:
        raise Refusal(f"{error} {_AGAIN}") from None
