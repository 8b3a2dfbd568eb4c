from datetime import datetime
from typing import Annotated, Literal
from uuid import UUID

from ninja import Field, Schema
from pydantic import BeforeValidator, ConfigDict

from apps.contexts.models import Autonomy, Context, Json, Message, Role
from apps.runs.models import ModelCall, Outcome
from apps.text import clean

Text = Annotated[str, BeforeValidator(lambda v: clean(v) if isinstance(v, str) else v)]


class NewContext(Schema):
    # Every field is optional, so a misspelt one would otherwise pass unnoticed.
    model_config = ConfigDict(extra="forbid")

    title: Text | None = None
    role: Role = Role.ACTOR
    autonomy: Autonomy = Autonomy.GUARDED
    source: Text | None = Field(
        default=None, description="A folder on the server, or an https git URL."
    )
    branch: Text | None = Field(default=None, description="The branch to clone.")


class ContextChange(Schema):
    title: Text


class NewMessage(Schema):
    text: Text
    attachments: list[Text] = Field([], description="Paths of files in the workspace.")
    client_key: Text = Field("", max_length=64, description="Makes it safe to send again.")


class Usage(Schema):
    input_tokens: int
    output_tokens: int
    cost_usd: float


class ContextOut(Schema):
    id: UUID
    title: str
    role: Role
    autonomy: Autonomy
    source: str
    status: Literal["running", "waiting", "idle"]
    outcome: Outcome | None
    questions: list[Json] = []
    todos: list[Json] = []
    usage: Usage
    created_at: datetime

    @staticmethod
    def resolve_usage(row: Context) -> Json:
        return ModelCall.objects.filter(run__context=row).usage()


class MessageOut(Schema):
    id: str
    speaker: Message.Speaker
    type: Message.Type
    text: str
    raw_text: str
    plan_id: UUID | None = None
    attachments: list[str]
    created_at: datetime

    @staticmethod
    def resolve_id(message: Message) -> str:
        return str(message.pk)

    @staticmethod
    def resolve_text(message: Message) -> str:
        if message.type == Message.Type.TOOL_RESULT:
            return "\n\n".join(block["content"] for block in message.blocks)
        return message.text

    @staticmethod
    def resolve_raw_text(message: Message) -> str:
        return message.raw_text or MessageOut.resolve_text(message)
