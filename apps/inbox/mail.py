"""One e-mail for each new item, to those who ask for it."""

from datetime import timedelta

from django.conf import settings
from django.core.mail import EmailMessage
from django.template.loader import render_to_string
from django.utils import timezone

from apps.accounts.models import User
from apps.calendars.mail import send
from apps.errors import Refusal
from apps.inbox import items
from apps.inbox.models import Letter, Subscription
from apps.text import parsing

LETTERS_AN_HOUR = 30
ADDRESS_CHARACTERS = 254


def subscribe(user: User, address: str, origin: str) -> None:
    if not settings.EMAIL_HOST:
        raise Refusal("This server has no mail server set up.")
    if len(address) > ADDRESS_CHARACTERS or len(found := parsing.addresses(address)) != 1:
        raise Refusal(f"Give one e-mail address, of up to {ADDRESS_CHARACTERS} characters.")
    Subscription.objects.update_or_create(
        user=user, defaults={"address": found[0], "origin": origin}
    )


def unsubscribe(user: User) -> None:
    Subscription.objects.filter(user=user).delete()


def send_news(user_id: int) -> None:
    """What fails, or is past the hourly limit, is tried again when the inbox next changes."""
    wishes = Subscription.objects.filter(user=user_id, user__is_active=True)
    if not (wish := wishes.select_related("user").first()):
        return
    waiting = [item for item in items.of(wish.user) if item.since >= wish.since]
    letters = Letter.objects.filter(user=user_id)
    hour_ago = timezone.now() - timedelta(hours=1)
    letters.filter(sent_at__lt=hour_ago).exclude(item__in=[item.key for item in waiting]).delete()
    for item in waiting:
        if letters.filter(sent_at__gte=hour_ago).count() >= LETTERS_AN_HOUR:
            return
        letter, is_ours = Letter.objects.get_or_create(user_id=user_id, item=item.key)
        if is_ours and any(send([_message(wish, item)])):
            letter.delete()
            return


def _message(wish: Subscription, item: items.Item) -> EmailMessage:
    """Words from a model or a colleague go in the body alone, never in a header."""
    values = {"item": item, "origin": settings.AGENTCHAT_URL or wish.origin}
    return EmailMessage(
        f"{item.kind.label} in your agentchat inbox",
        render_to_string("inbox/letter.txt", values),
        to=[wish.address],
        headers={"Auto-Submitted": "auto-generated"},
    )
