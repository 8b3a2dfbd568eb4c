from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("plans", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="plan",
            name="placeholders",
            field=models.JSONField(default=list, help_text="The fields of its form."),
        ),
        migrations.AddField(
            model_name="plan",
            name="values",
            field=models.JSONField(
                default=dict, help_text="What the approver filled in, as understood."
            ),
        ),
        migrations.AddField(
            model_name="step",
            name="filled_json",
            field=models.TextField(blank=True, help_text="The same, with the approver's values."),
        ),
    ]
