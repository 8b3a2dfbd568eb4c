import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("contexts", "0003_long_tasks"),
        ("runs", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="run",
            name="only_summary",
            field=models.BooleanField(default=False, help_text="It was started for that alone."),
        ),
        migrations.AddField(
            model_name="run",
            name="wants_summary",
            field=models.BooleanField(default=False, help_text="A person has asked for one."),
        ),
        migrations.AddField(
            model_name="toolcall",
            name="child",
            field=models.OneToOneField(
                help_text="Its sub-agent's.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="task",
                to="contexts.context",
            ),
        ),
        migrations.AlterField(
            model_name="modelcall",
            name="phase",
            field=models.CharField(
                choices=[
                    ("turn", "Turn"),
                    ("step", "Step"),
                    ("sub_agent", "Sub Agent"),
                    ("plan_writing", "Plan Writing"),
                    ("synthesis", "Synthesis"),
                    ("compaction", "Compaction"),
                ],
                max_length=16,
            ),
        ),
    ]
