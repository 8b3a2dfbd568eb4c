from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("contexts", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="context",
            name="categories",
            field=models.JSONField(
                default=list, help_text="Those of providers' tools it has needed."
            ),
        ),
    ]
