"""Opens a file of any format. The content says which it is, so standard input needs no name."""

from ladderline.pipeline.files import source
from ladderline.pipeline.files.delimited import HeaderScore, open_delimited
from ladderline.pipeline.files.grid import Note, Sheet
from ladderline.pipeline.files.json_lines import Records, looks_like_json, open_records
from ladderline.pipeline.files.options import ReadOptions
from ladderline.schemas.errors import InputError

_UNREAD = {
    b"\xd0\xcf\x11\xe0": "an old .xls workbook, or one with a password; save it as plain xlsx or CSV",
    b"\xfd7zXZ": "compressed with xz; unpack it, or use gzip",
    b"\x28\xb5\x2f\xfd": "compressed with zstd; unpack it, or use gzip",
    b"BZh9": "compressed with bzip2; unpack it, or use gzip",
    b"SQLite format 3": "an SQLite database; export the table as CSV",
    b"%PDF-": "a PDF; export the table as CSV or xlsx",
}


def open_file(path: source.Path, options: ReadOptions, score: HeaderScore, note: Note) -> Sheet | Records:
    """`score` counts the known columns in a row, to find the header."""
    name, raw = source.name_of(path), source.read_bytes(path)
    if raw.startswith(b"PAR1"):
        from ladderline.pipeline.files.parquet import open_parquet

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
    return (
        open_records(name, text) if looks_like_json(name, text) else open_delimited(name, text, score, note)
    )
