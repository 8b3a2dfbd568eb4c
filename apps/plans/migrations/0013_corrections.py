import uuid

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("plans", "0012_rewinds"),
        ("runs", "0014_corrections"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="step",
            name="corrected",
            field=models.JSONField(
                db_default={}, default=dict, help_text="The fields that corrections have replaced."
            ),
        ),
        migrations.CreateModel(
            name="Correction",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                (
                    "before",
                    models.JSONField(help_text="The step's fields that it is about, as they were."),
                ),
                (
                    "after",
                    models.JSONField(
                        default=dict, help_text="Their new values. Empty for a waiver."
                    ),
                ),
                ("reason", models.TextField(blank=True)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("proposed", "Proposed"),
                            ("in_review", "In Review"),
                            ("accepted", "Accepted"),
                            ("declined", "Declined"),
                        ],
                        default="proposed",
                        max_length=16,
                    ),
                ),
                (
                    "was_reviewed",
                    models.BooleanField(default=False, help_text="It was put to the reviewers."),
                ),
                (
                    "objection",
                    models.TextField(
                        blank=True, help_text="The reviewer who declined it, and why."
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("changed_at", models.DateTimeField(auto_now=True)),
                (
                    "approvers",
                    models.ManyToManyField(related_name="+", to=settings.AUTH_USER_MODEL),
                ),
                (
                    "call",
                    models.ForeignKey(
                        help_text="The call that proposed it, or the check that is waived.",
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="corrections",
                        to="runs.toolcall",
                    ),
                ),
                (
                    "step",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="corrections",
                        to="plans.step",
                    ),
                ),
            ],
            options={
                "ordering": ["created_at"],
            },
        ),
    ]
