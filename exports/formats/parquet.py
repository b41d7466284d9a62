"""A Parquet file, written in row groups. Each column carries its description and values as metadata."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow
from pyarrow import parquet

from exports.variables import DataTable, Variable
from studies.bulk import chunks

BATCH_ROWS, GROUP_ROWS = 1000, 100_000
TYPES = {"integer": pyarrow.int64(), "number": pyarrow.float64(), "time": pyarrow.timestamp("ms", "UTC")}


def write(table: DataTable, path: Path) -> None:
    schema = pyarrow.schema(map(_field, table.variables))
    with path.open("wb") as file, parquet.ParquetWriter(file, schema) as writer:
        batches = (
            pyarrow.record_batch(list(map(_column, table.variables, zip(*rows, strict=True))), schema=schema)
            for rows in chunks(table.rows, BATCH_ROWS)
        )
        for group in chunks(batches, GROUP_ROWS // BATCH_ROWS):
            writer.write_table(pyarrow.Table.from_batches(group))


def _field(variable: Variable) -> Any:
    about = {"description": variable.label} | ({"values": json.dumps(dict(variable.values))} if variable.values else {})
    return pyarrow.field(variable.name, TYPES.get(variable.type, pyarrow.string()), metadata=about)


def _column(variable: Variable, cells: Sequence[Any]) -> Any:
    if variable.type in ("integer", "number"):
        return pyarrow.array(cells, TYPES[variable.type])
    texts = pyarrow.array([None if cell is None else str(cell) or None for cell in cells], pyarrow.string())
    return texts.cast(TYPES["time"]) if variable.type == "time" else texts
