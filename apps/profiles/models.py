import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from django.conf import settings
from django.core.validators import MaxLengthValidator, MaxValueValidator, MinValueValidator
from django.db import models

from apps.sql import Prepared

GENERAL = "general"
ROLES = ("planner", "actor")


@cache
def shipped() -> dict[str, dict[str, Any]]:
    return tomllib.loads((files(__package__) / "shipped.toml").read_text(encoding="utf-8"))


class ProfileManager(models.Manager["Profile"]):
    def by_name(self) -> dict[str, "Profile"]:
        """Every profile. A shipped one needs no row until it is edited."""
        defaults = {name: Profile(name=name, **fields) for name, fields in shipped().items()}
        return defaults | {profile.name: profile for profile in _stored()}


_stored: "Prepared[[], Profile]" = Prepared(lambda: Profile.objects.all())


class Profile(models.Model):
    name = models.SlugField(unique=True)
    description = models.CharField(
        max_length=200, help_text="The model reads this to choose a sub-agent."
    )
    prompt = models.TextField(
        blank=True,
        validators=[MaxLengthValidator(20_000)],
        help_text="Added to agentchat's own system prompt.",
    )
    model = models.CharField(
        max_length=200, default="main", help_text="main, fast, strong, or a model's id."
    )
    tools = models.TextField(
        blank=True,
        validators=[MaxLengthValidator(20_000)],
        help_text="Names of tools, or categories of providers. Empty is all that the role has.",
    )
    read_only = models.BooleanField(default=False, help_text="It gets no tool that has effects.")
    max_iterations = models.PositiveIntegerField(
        default=50,
        validators=[MinValueValidator(1), MaxValueValidator(10_000)],
        help_text="Model calls in one run. AGENTCHAT_MAX_ITERATIONS, if set, takes its place.",
    )
    patterns = models.TextField(
        blank=True,
        help_text="One RE2 expression a line. A sentence that matches is hidden as narration.",
    )

    objects = ProfileManager()

    class Meta:
        ordering = ["name"]
        verbose_name = "agent profile"

    def __str__(self) -> str:
        return self.name

    @property
    def model_id(self) -> str:
        named: dict[str, str] = {
            "main": settings.AGENTCHAT_MODEL,
            "fast": settings.AGENTCHAT_FAST_MODEL,
            "strong": settings.AGENTCHAT_STRONG_MODEL,
        }
        return named.get(self.model.lower(), self.model)

    @property
    def limit(self) -> int:
        return int(settings.AGENTCHAT_MAX_ITERATIONS or self.max_iterations)

    @property
    def tool_names(self) -> list[str]:
        """Commas and lines both separate. A category's name can have spaces."""
        names = self.tools.replace(",", "\n").splitlines()
        return [name.strip() for name in names if name.strip()]

    @property
    def pattern_list(self) -> tuple[str, ...]:
        return tuple(line.strip() for line in self.patterns.splitlines() if line.strip())
