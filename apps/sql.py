"""Running the same statement again without building it again.

Django takes ten times as long to build a statement as the database takes to run it. The few that
every message needs are therefore built once, here. Everything else uses the ORM as usual.

`Prepared` calls Django's SQL compiler, which is not public. That is why Django is pinned.
"""

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any, Generic, NamedTuple, ParamSpec, TypeVar
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.models import query as querysets
from django.db.models.expressions import RawSQL

P = ParamSpec("P")
Row = TypeVar("Row")
_UUID_FIELD: Any = models.UUIDField()


class _Argument(NamedTuple):
    position: int
    is_uuid: bool


class Prepared(Generic[P, Row]):
    """Decorates a function that returns a queryset, and makes it return the rows.

    The function is called once, with a placeholder for each argument. So it may use them only as
    the values of lookups, and must not depend on anything else that changes, such as the time.
    It may return models, with `select_related` and annotations, or the tuples of `values_list`.
    """

    def __init__(self, build: Callable[P, models.QuerySet[Any, Row]]) -> None:
        self._build: Any = build
        self._compiled: dict[str, Any] = {}

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> list[Row]:
        connection = connections[DEFAULT_DB_ALIAS]
        if connection.vendor not in self._compiled:
            self._compiled[connection.vendor] = self._compile()
        sql, params, convert, make = self._compiled[connection.vendor]
        values = [
            _adapted(args[each.position], each, connection) if type(each) is _Argument else each
            for each in params
        ]
        with connection.cursor() as cursor:
            cursor.execute(sql, values)
            return list(map(make, convert(cursor.fetchall())))

    def first(self, *args: P.args, **kwargs: P.kwargs) -> Row | None:
        return next(iter(self(*args, **kwargs)), None)

    def _compile(self) -> tuple[str, Iterable[object], Any, Any]:
        parameters = enumerate(inspect.signature(self._build).parameters.values())
        arguments = (_Argument(number, each.annotation is UUID) for number, each in parameters)
        rows = self._build(*(RawSQL("%s", [argument]) for argument in arguments))
        compiler = rows.query.get_compiler(DEFAULT_DB_ALIAS)
        sql, params = compiler.as_sql()
        converters = compiler.get_converters([column for column, *_ in compiler.select])
        make = tuple if rows.query.selected else _model_maker(compiler)
        return sql, params, lambda found: compiler.apply_converters(found, converters), make


def _adapted(value: object, argument: _Argument, connection: Any) -> Any:
    if argument.is_uuid:
        return _UUID_FIELD.get_db_prep_value(value, connection)
    if isinstance(value, int | str):
        return value
    return models.Value(value).output_field.get_db_prep_value(value, connection)


def _model_maker(compiler: Any) -> Callable[[list[Any]], models.Model]:
    info, select = compiler.klass_info, compiler.select
    own = info["select_fields"]
    names = [select[column][0].target.attname for column in own]
    related = querysets.get_related_populators(info, select, DEFAULT_DB_ALIAS)  # type: ignore[call-arg]

    def make(row: list[Any]) -> models.Model:
        made: models.Model = info["model"].from_db(DEFAULT_DB_ALIAS, names, [row[i] for i in own])
        for populator in related:
            populator.populate(row, made)
        for name, column in compiler.annotation_col_map.items():
            setattr(made, name, row[column])
        return made

    return make


class Plus(NamedTuple):
    """For `update`: add this to what the column holds."""

    amount: object


def update(model: type[models.Model], where: Mapping[str, object], /, **values: object) -> int:
    """Like `filter(**where).update(**values)`, for plain values. Return how many rows matched."""
    connection, fields = connections[DEFAULT_DB_ALIAS], _fields(model)
    assignments, params = [], []
    for name, value in values.items():
        column = f'"{fields[name].column}"'
        assignments.append(f"{column} = {column} + %s" if type(value) is Plus else f"{column} = %s")
        params.append((name, value.amount if type(value) is Plus else value))
    conditions = " AND ".join(f'"{fields[name].column}" = %s' for name in where)
    with connection.cursor() as cursor:
        cursor.execute(
            f'UPDATE "{model._meta.db_table}" SET {", ".join(assignments)} WHERE {conditions}',
            [fields[name].get_db_prep_save(v, connection) for name, v in [*params, *where.items()]],
        )
        return int(cursor.rowcount)


@cache
def _fields(model: type[models.Model]) -> dict[str, Any]:
    fields = model._meta.concrete_fields
    return {name: field for field in fields for name in (field.name, field.attname)}


class QuickModel(models.Model):
    """Saves a new row with a serial id, or its `update_fields`, quickly. It sends no signals."""

    class Meta:
        abstract = True

    def save(self, *, update_fields: Iterable[str] | None = None, **options: Any) -> None:
        if self.pk is None:
            self._insert()
        elif update_fields:
            fields = _fields(type(self))
            values = {name: getattr(self, fields[name].attname) for name in update_fields}
            if not update(type(self), {"id": self.pk}, **values):
                raise self.DoesNotExist(f"{self} has been deleted.")
        else:
            super().save(**options)

    def _insert(self) -> None:
        connection = connections[DEFAULT_DB_ALIAS]
        sql, fields = _insertion(type(self))
        values = [f.get_db_prep_save(f.pre_save(self, True), connection) for f in fields]
        is_sqlite = connection.vendor == "sqlite"
        with connection.cursor() as cursor:
            cursor.execute(sql if is_sqlite else f"{sql} RETURNING id", values)
            self.pk = cursor.lastrowid if is_sqlite else cursor.fetchone()[0]
        self._state.adding, self._state.db = False, DEFAULT_DB_ALIAS


@cache
def _insertion(model: type[models.Model]) -> tuple[str, list[Any]]:
    fields = [field for field in model._meta.concrete_fields if not field.primary_key]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    marks = ", ".join(["%s"] * len(fields))
    return f'INSERT INTO "{model._meta.db_table}" ({columns}) VALUES ({marks})', fields
