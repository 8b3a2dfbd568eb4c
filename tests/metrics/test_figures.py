import sqlite3
from collections import Counter
from contextlib import closing
from datetime import UTC, date, timedelta
from decimal import Decimal

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.db import OperationalError, connection, transaction
from django.db.models import F
from django.test import Client
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from agentchat.environment import Environment
from apps.accounts.models import User
from apps.agent import database
from apps.agent.database import WRITE_RETRIES
from apps.contexts.models import Context
from apps.metrics.figures import Spread, estimated_seconds
from apps.metrics.report import Report
from apps.plans.models import Plan
from apps.runs.models import ModelCall, WriteRetry
from tests.support.chat import Person

DASHBOARD = "/admin/metrics/dashboard/"


def scrape(person, query=""):
    families = list(text_string_to_metric_families(person.call("GET", f"/metrics{query}").text))
    assert all(family.name.startswith("agentchat_") for family in families)
    assert [f.name for f in families if f.type != "gauge"] == ["agentchat_write_retries"]
    return {
        " ".join([s.name.removeprefix("agentchat_"), *sorted(s.labels.values())]): s.value
        for family in families
        for s in family.samples
    }


def test_the_figures_are_those_of_the_rows(root):
    figures = scrape(root)

    exact = {
        "plans executed": 1,
        "plans refined": 1,
        "plans open": 1,
        "plans abandoned": 0,
        "planning_turn_ratio": 3 / 6,
        "one_step_plan_ratio": 2 / 3,
        "step_success_ratio": 3 / 4,
        "model_failures turn": 1,
        "model_retries turn": 1,
        "model_replies step": 2,
        "estimated_seconds 50 step": 120,
        "runs waiting": 1,
    }
    assert {name: figures[name] for name in exact} == exact
    measured = [f"first_token_seconds 95 {phase}" for phase in ModelCall.Phase.values]
    measured += ["persistence_seconds 50 step", "persistence_seconds 50 executor"]
    measured += [f"plan_latency_seconds 50 {s}" for s in ("request_to_card", "execute_to_answer")]
    assert all(figures[name] > 0 for name in measured)
    read, fresh, written = (figures[f"tokens {k}"] for k in ("cache_read", "input", "cache_write"))
    assert figures["cache_hit_ratio"] == read / (read + fresh + written) > 0
    priced = ModelCall.objects.exclude(model="claude-with-no-price")
    sent = sum(
        c.input_tokens + c.cache_write_tokens * 1.25 + c.cache_read_tokens / 20 for c in priced
    )
    assert figures["spend_usd owner"] == pytest.approx(sent / 1000)
    assert (
        f"${sent / 1000:,.2f} + {figures['unpriced_tokens owner']:,.0f} tokens"
        in root.browser.get(DASHBOARD).text
    )


def test_the_period_moves_on_and_a_deletion_lowers_no_counter(root):
    WriteRetry.objects.create()
    Plan.objects.update(created_at=F("created_at") - timedelta(days=2))
    ModelCall.objects.update(started_at=F("started_at") - timedelta(days=2))
    WriteRetry.objects.update(at=F("at") - timedelta(days=2))

    assert (scrape(root)["plans abandoned"], scrape(root, "?days=7")["plans abandoned"]) == (0, 1)
    assert (
        "No model was called in the last 24 hours" in root.browser.get(f"{DASHBOARD}?days=1").text
    )
    assert "Time to first token" in root.browser.get(f"{DASHBOARD}?days=7").text
    assert root.browser.get(f"{DASHBOARD}?days=x").status_code == 400
    assert root.call("GET", "/metrics?days=0").text == "days must be one of 1, 7, 30, 90."
    Context.objects.all().delete()
    assert scrape(root, "?days=7")["write_retries_total"] == 1


@pytest.mark.parametrize("zone", ["Asia/Kathmandu", "America/Santiago"])
def test_spend_goes_by_the_readers_days(history, zone):
    calls, expected = list(ModelCall.objects.all()), Counter()
    with timezone.override(zone):
        midnight = timezone.localtime().replace(hour=0, minute=0, second=0, microsecond=0)
        for n, call in enumerate(calls):
            # In pairs: on the stroke of a midnight, and just before it.
            at = midnight - timedelta(days=n // 2 * 11 % 89, microseconds=n % 2)
            ModelCall.objects.filter(pk=call.pk).update(started_at=at)
            expected[timezone.localdate(at.astimezone(UTC))] += 1

        by_day = Report.of_days("90").spend_by("{day}")
        assert {date.fromisoformat(day): spend.calls for day, spend in by_day.items()} == expected


def test_only_a_staff_members_token_gets_the_metrics(db):
    staff, member = Person("staff", is_staff=True), Person("member")
    gone = Person("gone", is_staff=True, is_active=False)
    wrong = Client(headers={"Authorization": "Bearer wrong"})

    assert staff.api.get("/metrics").status_code == 200
    for client in (member.api, gone.api, staff.browser, wrong, Client()):
        assert client.get("/metrics").status_code == 403


@pytest.mark.sqlite
def test_a_write_that_meets_a_lock_is_retried_a_few_times_and_happens_once(
    transactional_db, event_thread
):
    other = sqlite3.connect(connection.settings_dict["NAME"], check_same_thread=False)

    def write(name, unlocked_after):
        def unlock(execute, *statement):
            try:
                return execute(*statement)
            except OperationalError:
                refused.append(statement[0])
                if len(refused) == unlocked_after:
                    other.rollback()
                raise

        refused = []
        connection.cursor().execute("PRAGMA busy_timeout = 0")
        User.objects.create(username=f"before {name}")
        other.execute("BEGIN IMMEDIATE")
        try:
            with connection.execute_wrapper(unlock), transaction.atomic():
                User.objects.create(username=name)
        finally:
            other.rollback()
            connection.close()

    with closing(other):
        with pytest.raises(OperationalError, match="locked"):
            event_thread.run(database.db(write, "lost", WRITE_RETRIES + 1))
        event_thread.run(database.db(write, "kept", WRITE_RETRIES))

    names = User.objects.values_list("username", flat=True)
    assert sorted(names) == ["before kept", "before lost", "kept"]
    assert WriteRetry.objects.count() == 2 * WRITE_RETRIES


def test_percentiles_are_values_that_were_measured():
    assert Spread.of(range(100, 0, -1)) == (100, 50, 95)
    assert Spread.of([None, timedelta(seconds=2)]) == (1, 2, 2)


def test_estimates_are_read_as_models_write_them():
    read = {"30 s": 30, "~5 min": 300, "1–2 minutes": 120, "5": None, "a while": None, "": None}
    read |= {
        "30 sec - 1 min": 60,
        "less than a minute": 60,
        "approx. 5 min": 300,
        "2 to 3 h": 10800,
    }
    assert {text: estimated_seconds(text) for text in read} == read


def test_prices_are_read_or_refused_by_name(monkeypatch):
    monkeypatch.setenv("PRICES", "local/qwen:7b = 0/0, big=$2.5/10")
    assert Environment().prices("PRICES") == {"local/qwen:7b": (0, 0), "big": (Decimal("2.5"), 10)}
    for bad in ("big=2", "big=-1/2", "big=nan/1", "big=1,5/2"):
        monkeypatch.setenv("PRICES", bad)
        with pytest.raises(ImproperlyConfigured, match="PRICES must list model=input/output"):
            Environment().prices("PRICES")
