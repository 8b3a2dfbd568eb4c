"""The week page, the feed, and the settings, where each action answers with its own section."""

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST, require_safe

from apps.accounts.services import set_zone
from apps.calendars import accounts, feeds, week
from apps.calendars.forms import AccountForm, ZoneForm
from apps.calendars.values import DAY, Unavailable, in_zone
from apps.text import parsing
from apps.web.forms import cleaned
from apps.web.http import Request


@require_GET
def week_page(request: Request) -> HttpResponse:
    from apps.calendars import services

    user, today = request.user, timezone.localdate()
    monday = week.monday_of(parsing.day(given) if (given := request.GET.get("week")) else today)
    before, after = monday - 7 * DAY, monday + 7 * DAY
    values: dict[str, object] = {"today": today, "account": accounts.of(user)}
    values |= {"monday": monday, "sunday": after - DAY, "before": before, "after": after}
    try:
        listing = services.between(user, in_zone(monday, user.zone), in_zone(after, user.zone))
        shown = listing.occurrences[: week.MAX_EVENTS]
        values |= {"listing": listing, "events": shown}
        values["week"] = week.lay_out(monday, shown, user.zone)
    except Unavailable as problem:
        values["problem"] = str(problem)
    return render(request, "calendar/week.html", values)


@login_not_required
@require_safe
def feed(request: HttpRequest, secret: str) -> HttpResponse:
    return feeds.response(feeds.owner(secret))


@require_GET
@never_cache
def settings_page(request: Request) -> HttpResponse:
    return _render(request, "calendar/settings.html")


@require_POST
def save_zone(request: Request) -> HttpResponse:
    set_zone(request.user, request.POST.get("timezone", ""))
    return _render(request, "calendar/zone.html", "Saved.")


@require_POST
def reset_feed(request: Request) -> HttpResponse:
    feeds.reset(request.user)
    return _render(request, "calendar/feed.html", "The old address no longer works.")


@require_POST
def connect(request: Request) -> HttpResponse:
    accounts.connect(request.user, **cleaned(AccountForm(request.POST)))
    return _render(request, "calendar/account.html")


@require_POST
def choose(request: Request) -> HttpResponse:
    accounts.choose(request.user, request.POST.get("calendar", ""))
    return _render(request, "calendar/account.html", "Saved.")


@require_POST
def disconnect(request: Request) -> HttpResponse:
    accounts.disconnect(request.user)
    return _render(request, "calendar/account.html")


def _render(request: Request, template: str, done: str = "") -> HttpResponse:
    account = accounts.of(request.user)
    login = {"server": account.server, "username": account.username} if account else {}
    feed_path = reverse("calendar_feed", args=[feeds.secret(request.user)])
    values = {
        "done": done,
        "zone_form": ZoneForm(initial={"timezone": request.user.zone.key}),
        "feed_url": request.build_absolute_uri(settings.AGENTCHAT_URL + feed_path),
        "account": account,
        "account_form": AccountForm(initial=login) if settings.AGENTCHAT_CALDAV_SERVERS else None,
        "sends_mail": bool(settings.EMAIL_HOST),
    }
    return render(request, template, values)
