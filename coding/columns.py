"""Whole columns of a large query. The database joins each into one string, several times faster than sending rows."""

from typing import Any

import numpy as np
from django.db.models import Aggregate, QuerySet, TextField
from numpy.typing import NDArray


class Joined(Aggregate):
    """A column's values, none of which may be null. The aggregates of one query all take its rows in the same order."""

    function = "GROUP_CONCAT"
    template = "%(function)s(CAST(%(expressions)s AS text), '%(separator)s')"
    output_field = TextField()

    def __init__(self, expression: Any, *, separated: bool = True) -> None:
        super().__init__(expression, separator="," * separated)

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        return self.as_sql(compiler, connection, function="STRING_AGG")


def integers(joined: str | None) -> NDArray[np.int64]:
    return np.fromstring(joined or "", np.int64, sep=",")


def integer_columns(rows: QuerySet[Any], *columns: Any) -> list[NDArray[np.int64]]:
    """An array for each field or expression. The rows are in no particular order."""
    joined = rows.aggregate(**{f"column_{place}": Joined(column) for place, column in enumerate(columns)})
    return [integers(text) for text in joined.values()]
