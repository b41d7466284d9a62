"""Cuts Parquet and SPSS files into cells, so that every table that Tropescope writes can come back."""

import io
from collections.abc import Iterator
from typing import Any

from studies.errors import InputError
from studies.tables import limits
from studies.tables.cells import as_text
from studies.tables.table import Grid, Record

# SPSS restricts names, so an export that has to change one starts the variable's label with the real one.
ORIGINAL_NAME = "[{}] "
_BATCH_CELLS = 500_000


def parquet_grid(content: bytes, name: str) -> Grid:
    from pyarrow import ArrowException, parquet

    def records() -> Iterator[Record]:
        try:
            about = parquet.read_metadata(io.BytesIO(content))
            _check_parquet(about, name, len(content))
            # A text that many rows share is stored once, and stays so in memory.
            columns = [about.schema.column(index) for index in range(about.num_columns)]
            texts = [column.path for column in columns if column.physical_type == "BYTE_ARRAY"]
            file = parquet.ParquetFile(io.BytesIO(content), read_dictionary=texts)
            yield 1, list(file.schema_arrow.names)
            batches = file.iter_batches(min(10_000, _BATCH_CELLS // max(about.num_columns, 1)), use_threads=False)
            rows = (row for batch in batches for row in zip(*map(_texts, batch.columns), strict=True))
            yield from enumerate(map(list, rows), 2)
        except (ArrowException, OSError, ValueError, OverflowError, RecursionError) as error:
            raise InputError([f"{name}: the Parquet file is damaged."]) from error

    return Grid("", lambda: limits.checked(name, records()))


def _check_parquet(about: Any, name: str, size: int) -> None:
    limits.check_size(name, about.num_rows, about.num_columns)
    groups = map(about.row_group, range(about.num_row_groups))
    chunks = [group.column(index) for group in groups for index in range(about.num_columns)]
    limits.check_packing(name, sum(chunk.total_uncompressed_size for chunk in chunks), size)
    limits.check_packing(name, sum(chunk.num_values for chunk in chunks), size)
    if any(chunk.total_uncompressed_size > limits.PARQUET_COLUMN_BYTES for chunk in chunks):
        cause = f"a column is larger than the limit of {limits.PARQUET_COLUMN_BYTES // limits.MB} MB for a row group."
        raise InputError([f"{name}: {cause} Look for an enormous cell, or write smaller row groups."])


def _texts(column: Any) -> list[str]:
    if not hasattr(column, "dictionary"):
        return list(map(as_text, column.to_pylist()))
    used = column.indices.unique()
    texts = dict(zip(used.to_pylist(), map(as_text, column.dictionary.take(used).to_pylist()), strict=True))
    return [texts[index] for index in column.indices.to_pylist()]


def spss_grid(content: bytes, name: str) -> Grid:
    """A number that has a value label reads as its label."""
    import pyreadstat

    try:
        _, about = pyreadstat.read_sav(io.BytesIO(content), metadataonly=True, output_format="dict")
        limits.check_size(name, about.number_rows or 0, about.number_columns or 0)
        # The whole file is held in memory, and it need not state how many rows it has.
        row_bytes = max(sum(about.variable_storage_width.values()), 1)
        limits.check_packing(name, (about.number_rows or 0) * row_bytes, len(content))
        most_rows = max(limits.SMALL_BYTES, limits.TABLE_PACKING * len(content)) // row_bytes + 1
        data, about = pyreadstat.read_sav(
            io.BytesIO(content),
            output_format="dict",
            user_missing=True,
            row_limit=0 if (about.number_rows or 0) > 0 else min(most_rows, limits.ROWS + 1),
        )
        limits.check_packing(name, max(map(len, data.values()), default=0) * row_bytes, len(content))
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError, OverflowError) as error:
        raise InputError([f"{name}: the SPSS file is damaged."]) from error

    def heading(variable: str) -> str:
        label = about.column_names_to_labels.get(variable) or ""
        return label[1:].partition("] ")[0] if label.startswith("[") and "] " in label else variable

    def column(variable: str) -> Iterator[str]:
        labels = about.variable_value_labels.get(variable, {})
        return (as_text(value if isinstance(value, str) else labels.get(value, value)) for value in data[variable])

    def records() -> Iterator[Record]:
        yield 1, list(map(heading, data))
        yield from enumerate(map(list, zip(*map(column, data), strict=True)), 2)

    return Grid("", lambda: limits.checked(name, records()))
