"""The values that a rewind replaces in rows, kept so that a restore can put them back."""

import json
from typing import Any

from django.apps import apps
from django.db.models import QuerySet


class Former:
    def __init__(self) -> None:
        self._rows: list[tuple[str, dict[str, Any]]] = []

    def keep(self, rows: QuerySet[Any], *fields: str) -> None:
        self._rows += [(rows.model._meta.label, values) for values in rows.values("pk", *fields)]

    def update(self, rows: QuerySet[Any], **values: object) -> None:
        self.keep(rows, *values)
        rows.update(**values)

    def dumps(self) -> str:
        return json.dumps(self._rows, default=str)


def put_back(stored: str) -> None:
    """Write them in the order in which they were kept."""
    for label, values in json.loads(stored):
        apps.get_model(label)._default_manager.filter(pk=values.pop("pk")).update(**values)
