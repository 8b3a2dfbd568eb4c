from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("contexts", "0003_long_tasks"),
    ]

    operations = [
        migrations.AddField(
            model_name="message",
            name="spans",
            field=models.JSONField(default=list, help_text="Where each of those is in `raw_text`."),
        ),
    ]
