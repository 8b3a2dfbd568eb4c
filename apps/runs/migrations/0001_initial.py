import uuid

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("contexts", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Run",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("waiting", "Waiting"),
                            ("finished", "Finished"),
                        ],
                        db_index=True,
                        default="queued",
                        max_length=16,
                    ),
                ),
                (
                    "outcome",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("completed", "Completed"),
                            ("stopped", "Stopped"),
                            ("max_iterations", "Max Iterations"),
                            ("refused", "Refused"),
                            ("failed", "Failed"),
                        ],
                        max_length=16,
                    ),
                ),
                ("lease_expires_at", models.DateTimeField(null=True)),
                (
                    "generation",
                    models.PositiveIntegerField(default=0, help_text="Rises with every claim."),
                ),
                (
                    "takeovers",
                    models.PositiveIntegerField(default=0, help_text="Claims of an expired lease."),
                ),
                (
                    "woken",
                    models.BooleanField(
                        default=False, help_text="Something has happened since the claim."
                    ),
                ),
                (
                    "stop_revision",
                    models.PositiveBigIntegerField(help_text="When Stop was pressed.", null=True),
                ),
                (
                    "draft_revision",
                    models.PositiveBigIntegerField(help_text="When the draft began.", null=True),
                ),
                (
                    "draft",
                    models.JSONField(
                        default=dict, help_text="The reply so far, as fields of a Message."
                    ),
                ),
                (
                    "note",
                    models.TextField(blank=True, help_text="Why the user is being kept waiting."),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "context",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="runs",
                        to="contexts.context",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ModelCall",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveBigIntegerField()),
                (
                    "phase",
                    models.CharField(
                        choices=[
                            ("turn", "Turn"),
                            ("step", "Step"),
                            ("plan_writing", "Plan Writing"),
                            ("synthesis", "Synthesis"),
                            ("compaction", "Compaction"),
                        ],
                        max_length=16,
                    ),
                ),
                ("model", models.CharField(max_length=200)),
                ("started_at", models.DateTimeField()),
                ("duration", models.DurationField()),
                ("stop_reason", models.CharField(blank=True, max_length=100)),
                ("error", models.TextField(blank=True)),
                ("input_tokens", models.PositiveIntegerField(default=0)),
                ("output_tokens", models.PositiveIntegerField(default=0)),
                ("cache_read_tokens", models.PositiveIntegerField(default=0)),
                ("cache_write_tokens", models.PositiveIntegerField(default=0)),
                ("cost_usd", models.DecimalField(decimal_places=8, max_digits=14, null=True)),
                ("events_json", models.TextField()),
                (
                    "context",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="model_calls",
                        to="contexts.context",
                    ),
                ),
                (
                    "prefix",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="contexts.prefix",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="model_calls",
                        to="runs.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ToolCall",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("tool_use_id", models.TextField()),
                ("name", models.TextField()),
                ("arguments_json", models.TextField()),
                (
                    "read_only",
                    models.BooleanField(
                        help_text="Safe to run beside others, or again after a crash."
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("waiting", "Waiting"),
                            ("started", "Started"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                            ("denied", "Denied"),
                            ("cancelled", "Cancelled"),
                            ("unknown", "Unknown"),
                        ],
                        default="pending",
                        max_length=16,
                    ),
                ),
                (
                    "result",
                    models.TextField(
                        blank=True, help_text="While it runs, the end of its output so far."
                    ),
                ),
                ("has_log", models.BooleanField(default=False)),
                ("started_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                ("created_revision", models.PositiveBigIntegerField()),
                ("revision", models.PositiveBigIntegerField()),
                (
                    "context",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tool_calls",
                        to="contexts.context",
                    ),
                ),
                (
                    "reply",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tool_calls",
                        to="contexts.message",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tool_calls",
                        to="runs.run",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Question",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[("clarify", "Clarify"), ("approve", "Approve")], max_length=16
                    ),
                ),
                ("text", models.TextField()),
                ("background", models.TextField(blank=True)),
                (
                    "severity",
                    models.CharField(
                        choices=[("critical", "Critical"), ("major", "Major"), ("minor", "Minor")],
                        max_length=16,
                    ),
                ),
                (
                    "options",
                    models.JSONField(
                        default=list, help_text="Each has a value, label and description."
                    ),
                ),
                ("default", models.TextField(blank=True)),
                ("allow_custom", models.BooleanField()),
                ("diff", models.TextField(blank=True, help_text="What the call would change.")),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("answered", "Answered"),
                            ("withdrawn", "Withdrawn"),
                        ],
                        default="open",
                        max_length=16,
                    ),
                ),
                (
                    "answer",
                    models.TextField(
                        blank=True, help_text="An option's value, or the user's own words."
                    ),
                ),
                ("answered_at", models.DateTimeField(null=True)),
                ("revision", models.PositiveBigIntegerField()),
                (
                    "card",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="question",
                        to="contexts.message",
                    ),
                ),
                (
                    "context",
                    models.ForeignKey(
                        help_text="The one that asks.",
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="questions",
                        to="contexts.context",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="questions",
                        to="runs.run",
                    ),
                ),
                (
                    "call",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="questions",
                        to="runs.toolcall",
                    ),
                ),
            ],
            options={
                "ordering": ["card_id"],
            },
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("status", "finished"), _negated=True),
                fields=("context",),
                name="one_unfinished_run",
            ),
        ),
        migrations.AddIndex(
            model_name="toolcall",
            index=models.Index(fields=["context", "status"], name="runs_toolca_context_1e0c8b_idx"),
        ),
    ]
