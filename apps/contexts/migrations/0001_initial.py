import uuid

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Context",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("title", models.CharField(blank=True, max_length=200)),
                (
                    "role",
                    models.CharField(
                        choices=[("planner", "Planner"), ("actor", "Actor")],
                        default="actor",
                        max_length=16,
                    ),
                ),
                (
                    "autonomy",
                    models.CharField(
                        choices=[("ask", "Ask"), ("guarded", "Guarded"), ("auto", "Auto")],
                        default="guarded",
                        max_length=16,
                    ),
                ),
                (
                    "offers_plans",
                    models.BooleanField(default=False, help_text="Actor has the plan tool too."),
                ),
                ("source", models.TextField(blank=True)),
                ("revision", models.PositiveBigIntegerField(default=0)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("updated_at", models.DateTimeField(auto_now_add=True)),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="contexts",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "parent",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="children",
                        to="contexts.context",
                    ),
                ),
            ],
            options={
                "permissions": [("use_network", "Can let commands use the network")],
            },
        ),
        migrations.CreateModel(
            name="Prefix",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[("planner", "Planner"), ("actor", "Actor")], max_length=16
                    ),
                ),
                ("model", models.CharField(max_length=200)),
                ("system", models.TextField()),
                ("tools_json", models.TextField()),
                (
                    "context",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="prefixes",
                        to="contexts.context",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Message",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("revision", models.PositiveBigIntegerField()),
                (
                    "speaker",
                    models.CharField(
                        choices=[
                            ("user", "User"),
                            ("assistant", "Assistant"),
                            ("system", "System"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "type",
                    models.CharField(
                        choices=[
                            ("text", "Text"),
                            ("plan", "Plan"),
                            ("question", "Question"),
                            ("tool_call", "Tool Call"),
                            ("tool_result", "Tool Result"),
                        ],
                        default="text",
                        max_length=16,
                    ),
                ),
                (
                    "topic",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("situation", "Situation"),
                            ("instructions", "Instructions"),
                            ("reminder", "Reminder"),
                            ("summary", "Summary"),
                            ("plan", "Plan"),
                            ("report", "Report"),
                            ("info", "Info"),
                            ("warning", "Warning"),
                            ("error", "Error"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "intent",
                    models.CharField(
                        blank=True, choices=[("plan", "Plan"), ("refine", "Refine")], max_length=16
                    ),
                ),
                ("blocks_json", models.TextField(default="[]")),
                ("text", models.TextField(blank=True)),
                (
                    "raw_text",
                    models.TextField(blank=True, help_text="A reply before the narration filter."),
                ),
                (
                    "hidden",
                    models.JSONField(
                        default=list, help_text="The sentences that the filter took out."
                    ),
                ),
                ("thinking", models.TextField(blank=True)),
                (
                    "attachments",
                    models.JSONField(default=list, help_text="Paths in the workspace."),
                ),
                (
                    "queued",
                    models.BooleanField(
                        default=False, help_text="Typed during a run, and not read yet."
                    ),
                ),
                ("client_key", models.CharField(blank=True, max_length=64)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "context",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="messages",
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
            ],
            options={
                "indexes": [
                    models.Index(
                        fields=["context", "revision"], name="contexts_me_context_cc78b7_idx"
                    ),
                    models.Index(
                        condition=models.Q(("queued", True)), fields=["context"], name="queued"
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("client_key", ""), _negated=True),
                        fields=("context", "client_key"),
                        name="one_message_per_client_key",
                    )
                ],
            },
        ),
    ]
