"""Parquet files, and tables in memory that offer the Arrow C stream, as pandas and polars do."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from ladderline.pipeline.files import source
from ladderline.pipeline.files.grid import SAMPLED_ROWS, Cells, Loaded, Sheet, as_text
from ladderline.schemas.errors import InputError

_FAILURES = (pa.ArrowException, OSError, LookupError, ValueError, OverflowError, TypeError)
_EXACT_IN_FLOAT32 = 2**24


def _narrow_as_text(value: float | None) -> str:
    """Of a 32-bit float: 0.1 stays 0.1, and one that has lost digits is not taken for a whole id."""
    narrow = np.float32(value)
    return f"{narrow:.16e}" if abs(narrow) > _EXACT_IN_FLOAT32 else as_text(float(str(narrow)))


def _cells(column: pa.ChunkedArray) -> Cells:
    column.validate(full=True)
    array = column.combine_chunks()
    if pa.types.is_timestamp(array.type):
        array = array.cast(pa.timestamp("us", array.type.tz and "UTC"), safe=False)
    elif pa.types.is_string_view(array.type) or pa.types.is_null(array.type):
        array = array.cast(pa.large_string())
    elif pa.types.is_nested(array.type) or isinstance(array, pa.ExtensionArray):
        return Cells.of(map(as_text, array.to_pylist()))
    coded = array.dictionary_encode()
    spelling = _narrow_as_text if pa.types.is_float32(coded.dictionary.type) else as_text
    values = [*map(spelling, coded.dictionary.to_pylist()), ""]
    indices = coded.indices.cast(pa.int32())
    if indices.null_count:
        indices = indices.fill_null(len(values) - 1)
    return Cells(np.from_dlpack(indices).astype(np.int32), values)


def _sheet(name: str, schema: pa.Schema, rows: int, read: Callable[[int], pa.Table]) -> Sheet:
    """`read` gives one column of the schema. A struct `winner` with an `id` has the column `winner.id`."""
    source.check_limit(name, rows, source.ROWS, "rows")
    parts = [field.flatten() for field in schema]
    places = [(at, inner, part.name) for at, own in enumerate(parts) for inner, part in enumerate(own)]

    def cells(column: int, length: int) -> Cells:
        at, inner, title = places[column]
        try:
            values = read(at).flatten().column(inner)
            if len(values) != rows:
                raise ValueError(f"it has {len(values):,} values for {rows:,} rows")
            return _cells(values.slice(0, length))
        except _FAILURES as error:
            raise InputError(f'{name}: the column "{title}" cannot be read ({error})') from None

    def load(columns: list[int]) -> Loaded:
        return Loaded(1 + np.arange(rows), [cells(column, rows) for column in columns], {})

    def top(column: int) -> list[str]:
        try:
            return cells(column, SAMPLED_ROWS).tolist()
        except InputError:  # it matters only if the column is used
            return []

    return Sheet(name, "row", [title for _, _, title in places], load, top)


def _table(given: Any) -> pa.Table:
    try:
        return pa.RecordBatchReader.from_stream(given).read_all()
    except _FAILURES:
        if not hasattr(given, "itertuples"):
            raise
    # A column of pandas may mix numbers with text, as one from a spreadsheet does, and Arrow's may not.
    spelled = given.copy()
    for title in given.columns[given.dtypes == np.dtype(object)]:
        spelled[title] = given[title].map(as_text, na_action="ignore")
    return pa.RecordBatchReader.from_stream(spelled).read_all()


def open_table(name: str, given: Any) -> Sheet:
    try:
        table = _table(given)
    except _FAILURES as error:
        raise InputError(f"{name}: not a table that Arrow can read ({error})") from None
    return _sheet(name, table.schema, len(table), lambda at: table.select([at]))


def open_parquet(name: str, raw: bytes) -> Sheet:
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(pa.BufferReader(raw))
        schema, titles = file.schema_arrow, file.schema_arrow.names
        # Text stays coded, or one long value in every row would take more memory than the limits allow.
        flat = {leaf.path for leaf in file.schema}.intersection(titles)
        file = parquet.ParquetFile(pa.BufferReader(raw), read_dictionary=flat)
    except _FAILURES as error:
        raise InputError(f"{name}: not a Parquet file that can be read ({error})") from None
    size = sum(file.metadata.row_group(at).total_byte_size for at in range(file.num_row_groups))
    source.check_limit(name, size, source.FILE_BYTES, "bytes once decompressed")
    return _sheet(name, schema, file.metadata.num_rows, lambda at: file.read([titles[at]], use_threads=False))
