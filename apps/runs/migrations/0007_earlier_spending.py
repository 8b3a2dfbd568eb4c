from datetime import UTC

from django.apps.registry import Apps
from django.db import migrations, models
from django.db.models.functions import TruncMonth


def add_up(apps: Apps, schema_editor: object) -> None:
    calls = apps.get_model("runs", "ModelCall").objects.exclude(cost_usd=None)
    month = TruncMonth("started_at", output_field=models.DateField(), tzinfo=UTC)
    totals = calls.values(user_id=models.F("context__owner"), month=month)
    for total in totals.annotate(usd=models.Sum("cost_usd")):
        apps.get_model("runs", "Spend").objects.create(**total)


class Migration(migrations.Migration):
    dependencies = [("runs", "0006_spending")]
    operations = [migrations.RunPython(add_up, migrations.RunPython.noop)]
