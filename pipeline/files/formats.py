"""Opens a file of any format. The content says which it is, so standard input needs no name."""

import os
from collections.abc import Sequence
from typing import Any, Protocol

from ladderline.pipeline.files import source
from ladderline.pipeline.files.delimited import HeaderScore, open_delimited
from ladderline.pipeline.files.grid import Note, Sheet
from ladderline.pipeline.files.json_lines import Records, looks_like_json, open_objects, open_records
from ladderline.pipeline.files.options import ReadOptions
from ladderline.pipeline.files.pgn import looks_like_pgn, open_pgn
from ladderline.schemas.errors import InputError

_UNREAD = {
    b"\xd0\xcf\x11\xe0": "an old .xls workbook, or one with a password; save it as plain xlsx or CSV",
    b"\xfd7zXZ": "compressed with xz; unpack it, or use gzip",
    b"\x28\xb5\x2f\xfd": "compressed with zstd; unpack it, or use gzip",
    b"BZh9": "compressed with bzip2; unpack it, or use gzip",
    b"SQLite format 3": "an SQLite database; export the table as CSV",
    b"%PDF-": "a PDF; export the table as CSV or xlsx",
}


class ArrowTable(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Source = source.Path | ArrowTable | Sequence[Any]  # the last holds rows or events, as a JSON array would


def open_file(path: Source, options: ReadOptions, score: HeaderScore, note: Note) -> Sheet | Records:
    """`score` counts the known columns in a row, to find the header."""
    if hasattr(path, "__arrow_c_stream__"):
        from ladderline.pipeline.files.arrow import open_table

        return open_table("the table", path)
    if not isinstance(path, str | os.PathLike):
        return open_objects("the list", path)
    name, raw = source.name_of(path), source.read_bytes(path)
    if raw.startswith(b"PAR1"):
        from ladderline.pipeline.files.arrow import open_parquet

        return open_parquet(name, raw)
    if raw.startswith(b"PK\x03\x04"):
        from ladderline.pipeline.files.workbook import open_workbook

        return open_workbook(name, raw, options.sheet, score, note)
    for signature, kind in _UNREAD.items():
        if raw.startswith(signature):
            raise InputError(f"{name}: {kind}")
    text = source.as_utf8(raw, name, options.encoding)
    if not text or text.isspace():
        raise InputError(f"{name}: the file is empty")
    if looks_like_pgn(text):
        return open_pgn(name, text, options.columns.values(), note)
    return (
        open_records(name, text) if looks_like_json(name, text) else open_delimited(name, text, score, note)
    )
