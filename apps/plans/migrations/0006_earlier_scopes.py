import json

from django.apps.registry import Apps
from django.db import migrations


def leave_out_empty_scopes(apps: Apps, schema_editor: object) -> None:
    """An empty list used to stand for a scope that was not given. Now it stands for nothing."""
    for step in apps.get_model("plans", "Step").objects.iterator():
        for field in ("spec_json", "filled_json"):
            if text := getattr(step, field):
                spec = json.loads(text)
                spec |= {name: spec.get(name) or None for name in ("writes", "commands")}
                setattr(step, field, json.dumps(spec, ensure_ascii=False))
        step.save(update_fields=["spec_json", "filled_json"])


def link_checks(apps: Apps, schema_editor: object) -> None:
    calls = apps.get_model("runs", "ToolCall").objects
    for call in calls.filter(tool_use_id="check-0", reply=None, status__in=["done", "failed"]):
        steps = apps.get_model("plans", "Step").objects.filter(context=call.context_id)
        steps.filter(started_revision__lte=call.created_revision).update(check_call=call)


class Migration(migrations.Migration):
    dependencies = [("plans", "0005_scope_and_changes")]

    operations = [
        migrations.RunPython(leave_out_empty_scopes, migrations.RunPython.noop),
        migrations.RunPython(link_checks, migrations.RunPython.noop),
    ]
