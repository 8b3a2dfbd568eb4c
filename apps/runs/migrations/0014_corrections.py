from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0013_rewinds"),
    ]

    operations = [
        migrations.AddField(
            model_name="question",
            name="allowed_prefix",
            field=models.TextField(
                blank=True,
                db_default="",
                default="",
                help_text="Commands that begin so run for the rest of the plan.",
            ),
        ),
        migrations.AddField(
            model_name="question",
            name="reason",
            field=models.TextField(
                blank=True, db_default="", default="", help_text="Why it was denied."
            ),
        ),
        migrations.AddField(
            model_name="question",
            name="suggested_prefix",
            field=models.TextField(
                blank=True,
                db_default="",
                default="",
                help_text="Set if the card can allow a prefix of its command.",
            ),
        ),
        migrations.AlterField(
            model_name="question",
            name="about",
            field=models.CharField(
                blank=True,
                choices=[
                    ("scope", "A call outside its step's scope"),
                    ("strays", "What a command has changed outside its step's scope"),
                    ("extra", "An effect after the plan's last step"),
                    ("budget", "More money for a plan"),
                    ("correction", "Another check or scope for a step"),
                    ("review", "A correction that waits for the plan's reviewers"),
                ],
                max_length=16,
            ),
        ),
    ]
