from django.apps.registry import Apps
from django.db import migrations


def record(apps: Apps, _: object) -> None:
    """Of a plan that has run already, only the first time and the last approver are known."""
    for plan in apps.get_model("plans", "Plan").objects.all():
        if at := plan.started_at:
            plan.starts.create(approver_id=plan.approver_id, at=at, revision=plan.revision)
        if plan.run_id:
            plan.runs.add(plan.run_id)


class Migration(migrations.Migration):
    dependencies = [("plans", "0003_metrics")]

    operations = [migrations.RunPython(record, migrations.RunPython.noop)]
