"""Opens a file of any format. The content says which it is, so standard input needs no name."""

import functools
import os
import re
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from ladderline.pipeline.files import source
from ladderline.pipeline.files.delimited import open_delimited
from ladderline.pipeline.files.grid import HeaderScore, Sheet
from ladderline.pipeline.files.options import ReadOptions
from ladderline.pipeline.files.records import Records, open_json, open_objects, open_pgn
from ladderline.pipeline.files.refusals import Note
from ladderline.schemas.errors import InputError

_JSON, _JSON_NAME = re.compile(rb'\s*(?:\{\s*["}]|\[\s*[{\]])'), re.compile(r"\.(?:nd)?jsonl?(?:\.gz)?$")
_PGN = re.compile(rb'(?:\s|[%;][^\n]*+)*+\[\w+\s+"[^\n]*"\s*\]')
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
Opener = Callable[[ReadOptions, HeaderScore, Callable[[Sheet], bool], Note], Sheet | Records]


def opener(path: Source) -> Opener:
    """Takes in the content once, as a pipe allows, to be opened under any options.

    The opener is told how to score a row as a header, and whether a sheet of a workbook can be read.
    """
    if hasattr(path, "__arrow_c_stream__"):
        from ladderline.pipeline.files.arrow import open_table

        table = open_table("the table", path)
        return lambda *_: table
    if not isinstance(path, str | os.PathLike):
        return lambda *_: open_objects("the list", path)
    return functools.partial(_open, source.name_of(path), source.read_bytes(path))


def _open(
    name: str, raw: bytes, options: ReadOptions, score: HeaderScore, fits: Callable[[Sheet], bool], note: Note
) -> Sheet | Records:
    if raw.startswith(b"PAR1"):
        from ladderline.pipeline.files.arrow import open_parquet

        return open_parquet(name, raw)
    if raw.startswith(b"PK\x03\x04"):
        from ladderline.pipeline.files.workbook import open_workbook

        return open_workbook(name, raw, options.sheet, score, fits, note)
    for signature, kind in _UNREAD.items():
        if raw.startswith(signature):
            raise InputError(f"{name}: {kind}")
    text = source.as_utf8(raw, name, options.encoding)
    if not text or text.isspace():
        raise InputError(f"{name}: the file is empty")
    if _PGN.match(text[:10_000]):
        return open_pgn(name, text, options.columns.values(), note)
    if _JSON.match(text) or _JSON_NAME.search(name.lower()):
        return open_json(name, text)
    return open_delimited(name, text, score, note)
