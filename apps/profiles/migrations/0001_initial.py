import django.core.validators
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Profile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.SlugField(unique=True)),
                (
                    "description",
                    models.CharField(
                        help_text="The model reads this to choose a sub-agent.", max_length=200
                    ),
                ),
                (
                    "prompt",
                    models.TextField(
                        blank=True,
                        help_text="Added to agentchat's own system prompt.",
                        validators=[django.core.validators.MaxLengthValidator(20000)],
                    ),
                ),
                (
                    "model",
                    models.CharField(
                        default="main",
                        help_text="main, fast, strong, or a model's id.",
                        max_length=200,
                    ),
                ),
                (
                    "tools",
                    models.TextField(
                        blank=True,
                        help_text="Names of tools, or categories of providers. Empty is all that the role has.",
                        validators=[django.core.validators.MaxLengthValidator(20000)],
                    ),
                ),
                (
                    "read_only",
                    models.BooleanField(
                        default=False, help_text="It gets no tool that has effects."
                    ),
                ),
                (
                    "max_iterations",
                    models.PositiveIntegerField(
                        default=50,
                        help_text="Model calls in one run. AGENTCHAT_MAX_ITERATIONS, if set, takes its place.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(10000),
                        ],
                    ),
                ),
                (
                    "patterns",
                    models.TextField(
                        blank=True,
                        help_text="One RE2 expression a line. A sentence that matches is hidden as narration.",
                    ),
                ),
            ],
            options={
                "verbose_name": "agent profile",
                "ordering": ["name"],
            },
        ),
    ]
