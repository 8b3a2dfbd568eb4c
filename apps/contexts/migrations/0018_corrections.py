from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("contexts", "0017_rewinds"),
    ]

    operations = [
        migrations.AlterField(
            model_name="entry",
            name="kind",
            field=models.CharField(
                choices=[
                    ("create", "Create"),
                    ("send", "Send"),
                    ("stop", "Stop"),
                    ("retry", "Retry"),
                    ("summarise", "Summarise"),
                    ("role", "Role"),
                    ("autonomy", "Autonomy"),
                    ("set_model", "Set Model"),
                    ("execute", "Execute"),
                    ("refine", "Refine"),
                    ("resume", "Resume"),
                    ("waive", "Waive"),
                    ("verdict", "Verdict"),
                    ("template", "Template"),
                    ("edit", "Edit"),
                    ("rewind", "Rewind"),
                    ("restore", "Restore"),
                    ("facts", "Facts"),
                    ("window", "Window"),
                    ("preview", "Preview"),
                    ("model_error", "Model Error"),
                    ("crash", "Crash"),
                    ("shutdown", "Shutdown"),
                ],
                max_length=16,
            ),
        ),
    ]
