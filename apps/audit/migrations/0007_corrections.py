from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("audit", "0006_rewinds"),
    ]

    operations = [
        migrations.AlterField(
            model_name="record",
            name="action",
            field=models.CharField(
                choices=[
                    ("executed", "Executed a plan"),
                    ("resumed", "Resumed a plan"),
                    ("edited", "Edited a plan"),
                    ("asked", "Asked for a review"),
                    ("withdrew", "Withdrew a review"),
                    ("approved", "Approved a plan"),
                    ("objected", "Asked for changes"),
                    ("allowed", "Allowed"),
                    ("allowed_prefix", "Allowed a command prefix"),
                    ("denied", "Denied"),
                    ("corrected", "Corrected a step"),
                    ("waived", "Accepted a step despite its check"),
                    ("approved_fix", "Approved a correction"),
                    ("declined_fix", "Declined a correction"),
                    ("recovered", "Settled a cut-off call"),
                    ("pushed", "Pushed"),
                    ("applied", "Applied"),
                    ("undid", "Undid"),
                    ("redid", "Redid"),
                    ("rewound", "Rewound"),
                    ("restored", "Restored what was rewound"),
                    ("invited", "Made an invitation"),
                    ("revoked", "Revoked an invitation"),
                    ("joined", "Joined"),
                    ("deactivated", "Deactivated a user"),
                    ("reactivated", "Reactivated a user"),
                    ("limited", "Set a user's limits"),
                    ("allowed_host", "Allowed a host"),
                    ("removed_host", "Removed a host"),
                ],
                max_length=16,
            ),
        ),
    ]
