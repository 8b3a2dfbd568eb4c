from apps.runs.models.model_calls import ModelCall, Reservation
from apps.runs.models.questions import Question, QuestionQuerySet
from apps.runs.models.runs import Ending, Outcome, Run, RunQuerySet, WriteRetry
from apps.runs.models.spending import Spend
from apps.runs.models.tool_calls import ToolCall, ToolCallQuerySet

__all__ = [
    "Ending",
    "ModelCall",
    "Outcome",
    "Question",
    "QuestionQuerySet",
    "Reservation",
    "Run",
    "RunQuerySet",
    "Spend",
    "ToolCall",
    "ToolCallQuerySet",
    "WriteRetry",
]
