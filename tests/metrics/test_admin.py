import json
import re
from html import escape

from django.contrib.admin.models import LogEntry
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.contexts.models import Context, Message
from apps.plans.models import Plan, Step
from apps.runs.models import ModelCall, Question, Run, ToolCall
from tests.support.waiting import eventually

from .scenario import MARKUP

MODELS = (Plan, Step, Context, Message, Run, ModelCall, ToolCall, Question)
DASHBOARD = "/admin/metrics/dashboard/"


def listing(model):
    return f"/admin/{model._meta.app_label}/{model._meta.model_name}/"


def page_of(row, view="change"):
    return f"{listing(type(row))}{row.pk}/{view}/"


def words(response):
    return " ".join(re.sub(r"<[^>]+>", " ", response.text).split())


def queries(person, path):
    with CaptureQueriesContext(connection) as made:
        assert person.browser.get(path).status_code == 200
    return len(made)


def test_a_plans_page_tells_what_was_approved_by_whom_and_what_came_of_it(root):
    plan = Plan.objects.get(version=2)

    page = root.browser.get(page_of(plan))

    assert re.search("Version 1 .* Not approved Refine asked: Do more .* Version 2", words(page))
    assert re.search(r"Approved by owner on \d.* Resumed by owner on \d", words(page))
    assert "Filled values name filled-in.txt" in words(page)
    assert "Added: step 2, Do write" in words(page)
    assert escape(plan.steps.get(number=4).result) in page.text
    assert page.text.count('class="edge"') == 3
    assert page.text.count('<td class="track">') == 4
    found = root.browser.get(listing(Plan), {"q": "tidy owner", "status__exact": "failed"})
    cost = sum(call.cost_usd for call in ModelCall.objects.filter(run__in=plan.runs.all()))
    assert re.search(rf"2 Failed owner 4 [\d.]+ m?s \${cost:,.2f} .* 1 plan ", words(found))
    assert plan.runs.count() == 3


def test_every_link_leads_somewhere_and_markup_stays_text(root):
    rows = [Plan.objects.get(version=2), Step.objects.get(number=3), Question.objects.get()]
    rows += [Context.objects.get(title=MARKUP), Run.objects.last(), ToolCall.objects.last()]
    rows += [Message.objects.get(text=MARKUP, type="text"), ModelCall.objects.first()]

    pages = [root.browser.get(page_of(row)) for row in rows]
    links = {
        to for page in pages for to in re.findall(r'href="(/admin/\w+/\w+/\?[^"]+)', page.text)
    }
    pages += [root.browser.get(to) for to in [*links, *map(listing, MODELS), DASHBOARD]]

    assert len(links) > 15
    assert {page.status_code for page in pages} == {200}
    assert [page.request["PATH_INFO"] for page in pages if "<img src=x" in page.text] == []
    assert sum("&lt;img src=x" in page.text for page in pages) > 15


def test_each_request_is_rebuilt_as_it_was_received(root, history):
    calls = ModelCall.objects.order_by("started_at")

    rebuilt = [root.browser.get(f"{listing(ModelCall)}{c.pk}/request.json").json() for c in calls]

    assert {call.phase for call in calls} == set(ModelCall.Phase.values)
    assert any("tool_choice" in body for body in rebuilt)
    assert list(map(json.dumps, rebuilt)) == list(map(json.dumps, history.bodies))


def test_not_even_a_superuser_changes_history_and_staff_see_only_what_they_may(root, staff):
    nobody, viewer = staff(), staff("view_modelcall")

    for model in MODELS:
        row, count = model.objects.first(), model.objects.count()
        for path in (page_of(row), page_of(row, "delete"), f"{listing(model)}add/"):
            assert root.browser.post(path, {"post": "yes"}).status_code == 403
        chosen = {"action": "delete_selected", "_selected_action": row.pk, "post": "yes"}
        root.browser.post(listing(model), chosen)
        assert model.objects.count() == count
        assert nobody.browser.get(listing(model)).status_code == 403
        assert nobody.browser.get(page_of(row)).status_code == 403
    call = ModelCall.objects.first()
    assert "Work it out" in root.browser.get(page_of(call)).text
    assert "permission to view messages" in viewer.browser.get(page_of(call)).text
    assert viewer.browser.get(f"{listing(ModelCall)}{call.pk}/request.json").status_code == 403
    assert viewer.browser.get(DASHBOARD).status_code == 403
    assert staff("view_dashboard").browser.get(DASHBOARD).status_code == 200


def test_stopping_takes_a_permission_and_hits_only_the_run_that_was_chosen(history, staff, runner):
    viewer, operator = staff("view_run"), staff("view_run", "stop_run")
    waiting = Run.objects.unfinished().get()

    def stop(person, run):
        person.browser.post(listing(Run), {"action": "stop", "_selected_action": run.pk})
        return Run.objects.get(pk=waiting.pk).stop_revision

    assert "Stop this run" not in viewer.browser.get(page_of(waiting)).text
    assert "Stop this run" in operator.browser.get(page_of(waiting)).text
    assert not stop(viewer, waiting)
    assert not stop(operator, waiting.context.runs.first())
    assert stop(operator, waiting)
    eventually(lambda: Run.objects.get(pk=waiting.pk).outcome == "stopped", "the run to stop")
    assert LogEntry.objects.get().user == operator.user


def test_queries_do_not_grow_with_the_rows_shown(root):
    plan, question = Plan.objects.get(version=2), Question.objects.get()
    card = question.context.messages.first()
    Question.objects.create(
        run=question.run, context=card.context, card=card, allow_custom=False, revision=1
    )
    for model in MODELS:
        one = f"{listing(model)}?id={model.objects.first().pk}"
        assert queries(root, listing(model)) <= queries(root, one), model

    queries(root, page_of(plan))  # fills Django's cache of content types
    before = queries(root, page_of(plan))
    for number in range(5, 101):
        spec = json.dumps({"id": f"s{number}", "action": "More", "depends_on": ["read"]})
        plan.steps.create(number=number, spec_json=spec, revision=1)
    plan.starts.create(approver=root.user, revision=1)
    assert queries(root, page_of(plan)) == before
