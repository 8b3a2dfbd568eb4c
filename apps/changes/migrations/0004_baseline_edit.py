from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("changes", "0003_layers")]

    operations = [
        migrations.AddField(
            model_name="baseline",
            name="edit_json",
            field=models.TextField(
                blank=True,
                db_default="",
                default="",
                help_text="The file that a file tool is changing, as it was.",
            ),
        ),
    ]
