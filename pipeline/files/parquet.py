"""Parquet files."""

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from ladderline.pipeline.files import source
from ladderline.pipeline.files.grid import Cells, Lines, Sheet, as_text
from ladderline.schemas.errors import InputError


def _cells(column: pa.ChunkedArray, rows: int) -> Cells:
    column.validate(full=True)
    if len(column) != rows:
        raise ValueError(f"it has {len(column):,} values for {rows:,} rows")
    array = column.combine_chunks()
    if pa.types.is_timestamp(array.type):
        array = array.cast(pa.timestamp("us", array.type.tz and "UTC"), safe=False)
    elif pa.types.is_float32(array.type) or pa.types.is_decimal(array.type):
        array = array.cast(pa.string()).cast(pa.float64())  # 0.1 stays 0.1
    elif pa.types.is_binary(array.type) or pa.types.is_null(array.type):
        array = array.cast(pa.string())
    elif isinstance(array, pa.UuidArray):
        return Cells.of(map(as_text, array.to_pylist()))
    coded = array.dictionary_encode()
    values = [*map(as_text, coded.dictionary.to_pylist()), ""]
    return Cells(coded.indices.cast(pa.int32()).fill_null(len(values) - 1).to_numpy(), values)


def open_parquet(name: str, raw: bytes) -> Sheet:
    try:
        header = parquet.read_schema(pa.BufferReader(raw)).names
        # Text stays coded, or one long value in every row would take more memory than the limits allow.
        file = parquet.ParquetFile(pa.BufferReader(raw), read_dictionary=header)
    except (pa.ArrowException, OSError, KeyError, ValueError) as error:
        raise InputError(f"{name}: not a Parquet file that can be read ({error})") from None
    size = sum(file.metadata.row_group(at).total_byte_size for at in range(file.num_row_groups))
    source.check_limit(name, size, source.FILE_BYTES, "bytes once decompressed")
    source.check_limit(name, file.metadata.num_rows, source.ROWS, "rows")

    def load(columns: list[int]) -> tuple[Lines, list[Cells]]:
        cells = []
        for at in columns:
            try:
                cells.append(
                    _cells(file.read([header[at]], use_threads=False).column(0), file.metadata.num_rows)
                )
            except (pa.ArrowException, OSError, IndexError, ValueError, OverflowError) as error:
                raise InputError(f'{name}: the column "{header[at]}" cannot be read ({error})') from None
        return 1 + np.arange(file.metadata.num_rows), cells

    return Sheet(name, "row", header, load)
