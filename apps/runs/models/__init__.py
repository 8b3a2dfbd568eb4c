from apps.runs.models.model_calls import ModelCall, Reservation, Spend
from apps.runs.models.questions import Question, QuestionQuerySet
from apps.runs.models.runs import Ending, Outcome, Run, WriteRetry
from apps.runs.models.tool_calls import ToolCall

__all__ = [
    "Ending",
    "ModelCall",
    "Outcome",
    "Question",
    "QuestionQuerySet",
    "Reservation",
    "Run",
    "Spend",
    "ToolCall",
    "WriteRetry",
]
