from datetime import datetime
from typing import Annotated, Any, Literal
from uuid import UUID

from ninja import Field, Schema
from pydantic import BeforeValidator, ConfigDict

from apps.contexts import continued
from apps.contexts.models import Autonomy, Context, Json, Message, Readiness, Role
from apps.runs.models import Outcome, Question
from apps.text import clean

Text = Annotated[str, BeforeValidator(lambda v: clean(v) if isinstance(v, str) else v)]


class Strict(Schema):
    # A misspelt `skip`, for one, would otherwise run the very steps that it names.
    model_config = ConfigDict(extra="forbid")


class NewContext(Strict):
    title: Text | None = None
    role: Role = Role.ACTOR
    autonomy: Autonomy = Autonomy.GUARDED
    source: Text | None = Field(
        default=None, description="A folder on the server, or an https git URL."
    )
    branch: Text | None = Field(default=None, description="The branch to clone.")
    project: UUID | None = Field(default=None, description="In the place of a source.")
    include_credentials: bool = Field(
        default=False, description="Copy files such as `.env` from a folder that git doesn't track."
    )


class ContextChange(Strict):
    title: Text | None = None
    autonomy: Autonomy | None = None


class RoleChange(Schema):
    role: Any = Field(default=None, description="`planner` or `actor`.")


class RoleChanged(Schema):
    success: bool = True
    old_role: Role
    new_role: Role
    message: str


class NewMessage(Schema):
    text: Text
    attachments: list[Text] = Field([], description="Paths of files in the workspace.")
    client_key: Text = Field("", max_length=64, description="Makes it safe to send again.")
    question_id: UUID | None = Field(default=None, description="The question that it answers.")
    plan: bool = Field(default=False, description="Go straight to writing a plan.")


class Usage(Schema):
    input_tokens: int = Field(description="With the cached ones.")
    output_tokens: int
    cost_usd: float = Field(description="A model with no price adds nothing.")
    estimated: bool = Field(description="A reply was cut off, so its share is an estimate.")


class QuestionOut(Schema):
    id: UUID
    kind: Question.Kind
    about: str
    question: str = Field(alias="text")
    context: str = Field(alias="background")
    severity: Question.Severity
    options: list[Json]
    default: str | None
    allow_custom: bool
    tool: str | None = Field(default=None, alias="call.name")
    arguments: Json | None = Field(default=None, alias="call.arguments")
    diff: str

    @staticmethod
    def resolve_default(question: Question) -> str | None:
        return question.default or None


class ContextOut(Schema):
    id: UUID
    title: str
    role: Role
    autonomy: Autonomy
    source: str
    credentials_left_out: str = Field(
        description="Names the credential files that were not copied."
    )
    project: UUID | None = Field(alias="project_id")
    environment: Readiness
    environment_problem: str
    refused_hosts: list[str]
    status: Literal["running", "waiting", "idle"]
    outcome: Outcome | None
    questions: list[QuestionOut] = Field(validation_alias="open_questions")
    todos: list[Json]
    tokens: int
    window: int
    usage: Usage
    created_at: datetime

    @staticmethod
    def resolve_refused_hosts(row: Context) -> list[str]:
        return list(row.refused_hosts)


class MessageOut(Schema):
    id: str
    speaker: Message.Speaker
    type: Message.Type
    text: str
    raw_text: str
    plan_id: UUID | None
    question_id: UUID | None
    attachments: list[str]
    created_at: datetime

    @staticmethod
    def resolve_id(message: Message) -> str:
        return str(message.pk)

    @staticmethod
    def resolve_plan_id(message: Message) -> UUID | None:
        return message.plan.pk if message.type == Message.Type.PLAN else None

    @staticmethod
    def resolve_question_id(message: Message) -> UUID | None:
        return message.question.pk if message.type == Message.Type.QUESTION else None

    @staticmethod
    def resolve_text(message: Message) -> str:
        if message.type == Message.Type.TOOL_RESULT:
            return message.results_text
        return continued.whole(message).text

    @staticmethod
    def resolve_raw_text(message: Message) -> str:
        return continued.whole(message).raw_text or MessageOut.resolve_text(message)
