from datetime import timedelta

from django.db.models import F

from apps.metrics.report import Report
from apps.plans.models import Plan
from tests.support import Call, Reply
from tests.support.plans import delegated, plan_call


def test_neither_a_stop_nor_a_change_of_subject_is_miscounted(propose, model):
    old = propose(delegated("a"))
    Plan.objects.update(created_at=F("created_at") - timedelta(hours=3))
    model.say(Reply(plan_call(delegated("b"))))
    old.chat.ask("Forget that. Something else.")
    model.when("Task-b", Reply(Call("ask_user", question="Go on?")))
    old.chat.plan().press("execute")
    old.chat.stop()

    report = Report(timedelta(days=1))

    assert report.fates == {"executed": 1, "refined": 0, "abandoned": 1, "open": 0}
    assert report.steps["failed"] == 0
