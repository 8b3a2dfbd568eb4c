from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("contexts", "0002_placeholders"),
    ]

    operations = [
        migrations.AddField(
            model_name="context",
            name="profile",
            field=models.CharField(blank=True, help_text="A sub-agent's kind.", max_length=50),
        ),
        migrations.AddField(
            model_name="context",
            name="todos",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="context",
            name="tokens",
            field=models.PositiveIntegerField(
                default=0, help_text="Its size at the last model call."
            ),
        ),
        migrations.AddField(
            model_name="context",
            name="window",
            field=models.PositiveIntegerField(
                default=0, help_text="How many tokens it has room for."
            ),
        ),
        migrations.AddField(
            model_name="context",
            name="window_refused",
            field=models.BooleanField(
                default=False,
                help_text="`window` comes from a refusal, and so outranks the settings.",
            ),
        ),
        migrations.AddField(
            model_name="prefix",
            name="instructions",
            field=models.TextField(blank=True, help_text="The profile's part of `system`."),
        ),
        migrations.AlterField(
            model_name="message",
            name="intent",
            field=models.CharField(
                blank=True,
                choices=[("plan", "Plan"), ("refine", "Refine"), ("wait", "Wait")],
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="message",
            name="topic",
            field=models.CharField(
                blank=True,
                choices=[
                    ("situation", "Situation"),
                    ("instructions", "Instructions"),
                    ("reminder", "Reminder"),
                    ("summary", "Summary"),
                    ("plan", "Plan"),
                    ("report", "Report"),
                    ("limit", "Limit"),
                    ("info", "Info"),
                    ("warning", "Warning"),
                    ("error", "Error"),
                ],
                max_length=16,
            ),
        ),
    ]
