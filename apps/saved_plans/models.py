import hashlib
import uuid
from functools import cached_property

from django.db import models
from django.urls import reverse

from apps import toolbox
from apps.accounts.models import User
from apps.plans.placeholders import fields
from apps.tools.planning import Proposal


class Template(models.Model):
    """A copy of a plan, which outlives its conversation. Shipped ones are never stored."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    owner = models.ForeignKey(User, models.CASCADE, related_name="templates")
    name = models.CharField(max_length=200)
    shared = models.BooleanField(default=False, help_text="Every user can see and use it.")
    proposal_json = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("template", args=[self.pk])

    @property
    def is_shipped(self) -> bool:
        return not self.owner_id

    @property
    def digest(self) -> str:
        """Changes with each edit, so that one made from an older text can be refused."""
        return hashlib.sha256(self.proposal_json.encode()).hexdigest()[:16]

    @cached_property
    def proposal(self) -> Proposal:
        return Proposal.model_validate_json(self.proposal_json)

    @property
    def placeholders(self) -> list[str]:
        return [field["name"] for field in fields.of(self.proposal.steps, toolbox.BUILT_IN)]

    @property
    def tools_needed(self) -> list[str]:
        return list(dict.fromkeys(n for step in self.proposal.steps for n in step.tool_names))

    @property
    def needs_no_model(self) -> bool:
        return all(step.calls for step in self.proposal.steps)
