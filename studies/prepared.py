"""Queries that are turned into SQL once, for the few that run on every save.

Django takes far longer to build a small query than the database takes to answer it.

    @prepared
    def _tokens_of(user_id: int) -> QuerySet[ApiToken]:
        return ApiToken.objects.filter(user=user_id)

    tokens = _tokens_of(7)  # a list
"""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, TypeVar

from django.db import connection, models

Row = TypeVar("Row", bound=models.Model)


class _Argument(models.Expression):
    """Stands in the SQL's parameters where one of the function's arguments will go."""

    def __init__(self, index: int, example: object) -> None:
        super().__init__(output_field=models.Value(example).output_field)
        self.index = index

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", [self]


def prepared(build: Callable[..., models.QuerySet[Row]]) -> Callable[..., list[Row]]:
    """`build` runs once, on placeholders. So it may only compare its arguments, and cannot use `select_related`."""
    compiled: list[tuple[type[Row], str, Any]] = []

    @wraps(build)
    def run(*arguments: object) -> list[Row]:
        if not compiled:
            rows = build(*(_Argument(index, example) for index, example in enumerate(arguments)))
            compiled.append((rows.model, *rows.query.sql_with_params()))
        model, sql, parameters = compiled[0]
        values = [
            each.output_field.get_db_prep_value(arguments[each.index], connection)
            if isinstance(each, _Argument)
            else each
            for each in parameters
        ]
        return list(model._base_manager.raw(sql, values))

    return run


def by_id(model: type[Row], key: object) -> Row:
    """The row that a foreign key points to."""
    if rows := _finder(model)(key):
        return rows[0]
    raise model.DoesNotExist  # type: ignore[attr-defined]


@cache
def _finder(model: type[Row]) -> Callable[..., list[Row]]:
    return prepared(lambda key: model._base_manager.filter(pk=key).order_by())
