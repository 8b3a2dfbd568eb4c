"""A user's monthly cap, and their limit on runs at once."""

from datetime import date
from decimal import Decimal
from typing import Any

from django.conf import settings
from django.db.models import F, QuerySet, Sum
from django.utils import timezone

from apps import sql
from apps.accounts.models import User
from apps.errors import OverLimit
from apps.runs.models import Reservation, Run, Spend
from apps.text import dollars
from apps.workspaces import reserve


def this_month() -> date:
    return timezone.now().date().replace(day=1)


def spent(user: User) -> Decimal:
    return sum((usd for (usd,) in _spent(user.pk, this_month())), Decimal(0))


@sql.Prepared
def _spent(user_id: int, month: date) -> QuerySet[Spend, tuple[Decimal]]:
    return Spend.objects.filter(user=user_id, month=month).values_list("usd")


def charge(user_id: int, usd: Decimal) -> None:
    row: dict[str, Any] = {"user_id": user_id, "month": this_month()}
    if not sql.update(Spend, row, usd=sql.Plus(usd)):
        Spend.objects.get_or_create(**row)
        sql.update(Spend, row, usd=sql.Plus(usd))


def reserved(**whose: object) -> Decimal:
    """Return the most that these runs' model calls under way can still cost."""
    held = Reservation.objects.filter(
        run__status=Run.Status.RUNNING, generation=F("run__generation"), **whose
    )
    return held.aggregate(usd=Sum("usd"))["usd"] or Decimal(0)


def is_cap_reserved(user: User) -> bool:
    """Whether running model calls have reserved the rest of the cap. Needs a transaction."""
    if (cap := user.monthly_cap_usd) is None:
        return False
    User.objects.select_for_update(no_key=True).get(pk=user.pk)
    # Read reservations first: a call that ends in between is then counted twice, never missed.
    held, used = reserved(run__context__owner=user), spent(user)
    return used < cap <= used + held


def check_cap(user: User) -> None:
    if (cap := user.monthly_cap_usd) is not None and (used := spent(user)) >= cap:
        raise OverLimit(
            f"Your monthly cap is {dollars(cap)}, and you have spent {dollars(used)} in "
            f"{this_month():%B}. Ask an administrator to raise it, or wait for next month."
        )


def check_runs(user: User) -> None:
    """Call this in the transaction that starts a run. Runs that wait for a person don't count."""
    if not (limit := user.max_runs or settings.AGENTCHAT_RUNS_PER_USER):
        return
    # Two conversations could otherwise both take the last place.
    User.objects.select_for_update(no_key=True).get(pk=user.pk)
    busy = Run.objects.unfinished().filter(context__owner=user).exclude(status=Run.Status.WAITING)
    if busy.count() >= limit:
        runs = "1 run" if limit == 1 else f"{limit} runs"
        raise OverLimit(f"Your limit is {runs} at once. Wait for one to end, or stop it.")


def check_waking(run: Run, user: User) -> None:
    if run.status == Run.Status.WAITING:
        check_runs(user)


def check(user: User) -> None:
    reserve.check_not_full(settings.AGENTCHAT_DATA_DIR)
    check_cap(user)
    check_runs(user)
