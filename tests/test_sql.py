"""Statements that are built once give what the ORM gives."""

from datetime import datetime, timedelta
from decimal import Decimal
from uuid import UUID

import pytest
from django.db.models import Exists, OuterRef
from django.forms import model_to_dict
from django.utils import timezone

from apps import sql
from apps.accounts.models import User
from apps.contexts.models import Context, Message
from apps.runs.models import Spend


@pytest.fixture
def context(db):
    return Context.objects.create(owner=User.objects.create_user("ada"), todos=[{"a": "é"}])


def test_rows_come_with_their_types_relations_and_annotations(context):
    @sql.Prepared
    def found(id: UUID, since: datetime):
        said = Exists(Message.objects.filter(context=OuterRef("pk")))
        rows = Context.objects.filter(pk=id, created_at__gt=since).annotate(said=said)
        return rows.select_related("owner", "project")

    earlier = timezone.now() - timedelta(minutes=1)
    (row,) = found(str(context.pk), earlier)
    assert model_to_dict(row) == model_to_dict(context)
    assert (row.created_at, row.owner.username) == (context.created_at, "ada")
    assert (row.said, row.project) == (False, None)
    assert found.first(context.pk, timezone.now()) is None


@pytest.mark.parametrize("text", ["100%s", "'; DROP TABLE x; --", "%(a)s ?"])
def test_text_stays_text(context, text):
    titled = sql.Prepared(lambda title: Context.objects.filter(title=title).values_list("title"))
    assert sql.update(Context, {"id": context.pk}, title=text) == 1
    assert (titled(text), titled("other")) == ([(text,)], [])


def test_an_update_adds_and_counts_the_rows_that_match(context):
    month = timezone.now().date()
    Spend.objects.create(user=context.owner, month=month, usd=Decimal("0.1"))
    more = sql.Plus(Decimal("0.2"))
    assert sql.update(Spend, {"user": context.owner_id, "month": month}, usd=more) == 1
    assert sql.update(Spend, {"user": context.owner_id + 1}, usd=more) == 0
    assert Spend.objects.get().usd == Decimal("0.3")


def test_a_quick_save_stores_every_field_or_only_those_named(context):
    message = Message(context=context, revision=1, speaker="user", hidden=["é"], text="a")
    message.save()
    assert model_to_dict(Message.objects.get(created_at=message.created_at)) == model_to_dict(
        message
    )
    message.text, message.thinking = "b", "not saved"
    message.save(update_fields=["text"])
    assert Message.objects.values_list("text", "thinking").get() == ("b", "")
    Message.objects.all().delete()
    with pytest.raises(Message.DoesNotExist):
        message.save(update_fields=["text"])
