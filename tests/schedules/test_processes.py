"""Real processes. With PostgreSQL and Redis at hand, two workers compete."""

import pytest

from tests.support import rows
from tests.support.product import Product
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

SET_UP = """
from datetime import timedelta
from django.utils import timezone
from apps.accounts.models import User
from apps.projects import services as projects
from apps.saved_plans import services as templates
from apps.schedules import services

owner = User.objects.create_user("owner")
template = templates.import_file(owner, b'''{{"format": "agentchat-template", "version": 1,
  "name": "Greet", "plan": {{"goal": "Greet", "steps": [{{"action": "Write", "calls":
  [{{"tool": "create_file", "arguments": {{"path": "hello.txt", "content": "Hello"}}}}]}}]}}}}''')
project = projects.create(owner, name="Shop", source={source!r})
for _ in range(3):
    services.create(owner, template, project=project.pk, cron="0 3 1 1 *")
owner.schedules.update(next_at=timezone.now() - timedelta(days=800))
"""


def test_runs_missed_while_the_server_was_down_start_once_despite_a_kill(tmp_path, model):
    product = Product(tmp_path, model.url, AGENTCHAT_LEASE_SECONDS="2")
    (source := product.sources / "shop").mkdir()
    (source / "app.py").write_text("one\n")

    def statuses():
        return [row[0] for row in rows.read(product, "SELECT status FROM schedules_scheduledrun")]

    assert product.command("migrate").returncode == 0
    done = product.command("shell", "-c", SET_UP.format(source=str(source)))
    assert done.returncode == 0, done.stderr
    try:
        product.start(workers=2)
        eventually(statuses, "a claim")
        product.kill()
        product.start(workers=2)
        eventually(lambda: statuses() == ["completed"] * 3, "three runs", seconds=60)
    finally:
        product.kill()

    for table in ("plans_start", "inbox_notice", "contexts_context WHERE parent_id IS NULL"):
        assert rows.read(product, f"SELECT count(*) FROM {table}") == [(3,)], table
