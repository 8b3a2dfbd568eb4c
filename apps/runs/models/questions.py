import uuid
from typing import Self

from django.db import models

from apps.contexts.models import Context, Message
from apps.runs.models.runs import Run
from apps.runs.models.tool_calls import ToolCall


class QuestionQuerySet(models.QuerySet["Question"]):
    def open(self) -> Self:
        return self.filter(status=Question.Status.OPEN)

    def unsettled(self, about: str) -> Self:
        """Those that are open, or whose answer the loop has yet to act on."""
        return self.filter(about=about, acted_on=False).exclude(status=Question.Status.WITHDRAWN)

    def holding_up(self, run_id: int) -> Self:
        """The open budget question, which pauses all of the run's agents."""
        return self.open().filter(run=run_id, about=Question.About.BUDGET)

    def shown_in(self, conversation: Context) -> Self:
        """The conversation's questions, with those of its sub-agents."""
        return self.filter(run__context=conversation)


class Question(models.Model):
    """What only a person can settle. Its run waits for as long as it is open."""

    class Kind(models.TextChoices):
        CLARIFY = "clarify"
        APPROVE = "approve"
        RECOVER = "recover"

    class About(models.TextChoices):
        """Why approval is needed. If blank, the conversation's autonomy asks for it."""

        SCOPE = "scope", "A call outside its step's scope"
        STRAYS = "strays", "What a command has changed outside its step's scope"
        EXTRA = "extra", "An effect after the plan's last step"
        BUDGET = "budget", "More money for a plan"
        CORRECTION = "correction", "Another check or scope for a step"
        REVIEW = "review", "A correction that waits for the plan's reviewers"

    class Severity(models.TextChoices):
        CRITICAL = "critical"
        MAJOR = "major"
        MINOR = "minor"

    class Status(models.TextChoices):
        OPEN = "open"
        ANSWERED = "answered"
        WITHDRAWN = "withdrawn"

    ALLOW, DENY = "allow", "deny"
    DONE, RETRY, STOP = "done", "retry", "stop"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    run = models.ForeignKey(Run, models.CASCADE, related_name="questions")
    context = models.ForeignKey(
        Context, models.CASCADE, related_name="questions", help_text="The one that asks."
    )
    card = models.OneToOneField(Message, models.CASCADE, related_name="question")
    call = models.ForeignKey(ToolCall, models.CASCADE, null=True, related_name="questions")
    kind = models.CharField(max_length=16, choices=Kind)
    about = models.CharField(max_length=16, choices=About, blank=True)
    text = models.TextField()
    background = models.TextField(blank=True)
    severity = models.CharField(max_length=16, choices=Severity)
    options = models.JSONField(default=list, help_text="Each has a value, label and description.")
    default = models.TextField(blank=True)
    allow_custom = models.BooleanField()
    diff = models.TextField(blank=True, help_text="What the call would change.")
    status = models.CharField(max_length=16, choices=Status, default=Status.OPEN)
    answer = models.TextField(blank=True, help_text="An option's value, or the user's own words.")
    reason = models.TextField(blank=True, default="", db_default="", help_text="Why it was denied.")
    suggested_prefix = models.TextField(
        blank=True,
        default="",
        db_default="",
        help_text="Set if the card can allow a prefix of its command.",
    )
    allowed_prefix = models.TextField(
        blank=True,
        default="",
        db_default="",
        help_text="Commands that begin so run for the rest of the plan.",
    )
    answered_at = models.DateTimeField(null=True)
    whole_network = models.BooleanField(
        default=False, db_default=False, help_text="The card says that Allow gives it."
    )
    acted_on = models.BooleanField(default=False, help_text="For those that no call waits for.")
    revision = models.PositiveBigIntegerField()

    objects = QuestionQuerySet.as_manager()

    class Meta:
        ordering = ["card_id"]

    def __str__(self) -> str:
        return self.text

    def value_of(self, typed: str) -> str:
        """Return the value of the option that this text names, or ""."""
        names = {o[key].casefold(): o["value"] for key in ("label", "value") for o in self.options}
        exact = {option["value"]: option["value"] for option in self.options}
        return str(exact.get(typed.strip()) or names.get(typed.strip().casefold(), ""))

    @property
    def ends_the_run(self) -> bool:
        if self.kind == Question.Kind.RECOVER:
            return self.answer == Question.STOP
        return self.about == Question.About.BUDGET and self.answer == Question.DENY

    @property
    def takes_a_reason(self) -> bool:
        return self.kind == Question.Kind.APPROVE and self.about != Question.About.BUDGET

    @property
    def answer_label(self) -> str:
        return next((o["label"] for o in self.options if o["value"] == self.answer), self.answer)

    @property
    def answer_in_full(self) -> str:
        """The answer as the model is given it."""
        label = self.answer_label
        return self.answer if label == self.answer else f"{label} ({self.answer})"

    @property
    def exchange(self) -> str:
        return f"The user was asked: {self.text}\nThey answered: {self.answer_in_full}"
