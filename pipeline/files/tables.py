"""Rows as a table, JSON or CSV, with users' text kept as text in each."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from types import SimpleNamespace
from typing import Any

import msgspec

Row = msgspec.Struct | Mapping[str, Any]

# Control characters, line separators, the marks that reorder text, and halves of surrogate pairs.
_UNSEEN = "\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
_ACTS_ON_A_TERMINAL = re.compile(f"[\x00-\x1f{_UNSEEN}]")
_LEFT_RAW_BY_JSON = re.compile(f"[{_UNSEEN}]")
# Leading apostrophes are part of the pattern so that the guard can be undone exactly.
_FORMULA = re.compile(r"'*[=+\-@＝＋－＠\s]")
_CSV_BATCH = 5_000


def safe_text(text: str) -> str:
    """The text with whatever a terminal would act on spelled out, such as `\\x1b` and `\\n`."""
    return _ACTS_ON_A_TERMINAL.sub(lambda found: ascii(found[0])[1:-1], text)


def guard_formula(text: str) -> str:
    """Puts an apostrophe before text that a spreadsheet could run."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    """Without an apostrophe that `guard_formula` would have put before it."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text, 1) else text


@dataclass(frozen=True)
class Column:
    """How a table shows one field. JSON and CSV always hold every field, unrounded."""

    key: str
    title: str = ""  # the key, if empty
    spec: str = ""  # a format for numbers, such as ".0f" or "+.1%"


def plain(value: object) -> object:
    if hasattr(value, "tolist"):  # numpy's arrays and numbers
        return value.tolist()
    if isinstance(value, datetime):  # of a subclass, as pandas has
        return value.isoformat()
    raise NotImplementedError(f"{type(value).__name__} has no JSON form")


_encode = msgspec.json.Encoder(enc_hook=plain).encode


def _json(value: object, indent: int = -1) -> str:
    encoded = _encode(value)
    text = (encoded if indent < 0 else msgspec.json.format(encoded, indent=indent)).decode()
    return _LEFT_RAW_BY_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def json_result(result: object) -> str:
    """One indented document. A number that is not finite becomes `null`."""
    return _json(result, indent=2) + "\n"


def json_rows(rows: Iterable[Row]) -> str:
    """A list, with a row on each line."""
    body = ",\n".join(map(_json, rows))
    return f"[\n{body}\n]\n" if body else "[]\n"


def _fields(row: Row) -> Mapping[str, Any]:
    if isinstance(row, msgspec.Struct):
        return dict(zip(row.__struct_encode_fields__, msgspec.structs.astuple(row), strict=True))
    return row


def _keys(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    return list({key: None for row in rows for key in row})


def _csv_cell(value: object) -> object:
    if type(value) is int or value is None:
        return value
    if isinstance(value, float):
        return float(value) if value == value else None
    if isinstance(value, str):
        return guard_formula(value)
    if isinstance(value, bool):
        return "true" if value else "false"
    built = msgspec.to_builtins(value, enc_hook=plain)
    return _json(built) if isinstance(built, list | tuple | dict) else _csv_cell(built)


def csv_lines(header: Sequence[str], rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """CSV text, some thousands of rows at a time. Lists and objects are written as JSON."""
    remaining = iter(rows)
    batch: list[Iterable[object]] = [header] if header else []
    while batch := batch + list(islice(remaining, _CSV_BATCH)):
        lines: list[str] = []
        # Written with CRLF and then trimmed, because the writer quotes only its own line end's characters.
        csv.writer(SimpleNamespace(write=lines.append)).writerows(map(_csv_cell, row) for row in batch)
        yield "".join(f"{line[:-2]}\n" for line in lines)
        batch = []


def csv_rows(rows: Iterable[Row], header: Sequence[str] = ()) -> Iterator[str]:
    """Every field of every row. `header` is what to write when there is no row."""
    records = list(map(_fields, rows))
    keys = _keys(records) or header
    return csv_lines(keys, (map(record.get, keys) for record in records))


def _shown(value: object, spec: str = "") -> str:
    if isinstance(value, str):
        return safe_text(value)
    if value is None or (isinstance(value, float) and value != value):
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return format(value, spec or (".0f" if abs(value) >= 1000 else ".4g"))
    if isinstance(value, int):
        return format(value, spec)
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds").removesuffix("+00:00")
    if isinstance(value, list | tuple):
        return ", ".join(_shown(item, spec) for item in value)
    if isinstance(value, dict):
        return " ".join(f"{_shown(key)}={_shown(item, spec)}" for key, item in value.items())
    return _shown(msgspec.to_builtins(value, enc_hook=plain), spec)


def _aligned(cells: list[str], right: bool) -> list[str]:
    widths = list(map(len, cells))
    if not all(map(str.isascii, cells)):
        from rich.cells import cell_len

        widths = [len(cell) if cell.isascii() else cell_len(cell) for cell in cells]
    widest = max(widths)
    if right:
        return [" " * (widest - width) + cell for cell, width in zip(cells, widths, strict=True)]
    return [cell + " " * (widest - width) for cell, width in zip(cells, widths, strict=True)]


def _is_number(value: object) -> bool:
    return hasattr(value, "__float__") and not isinstance(value, bool)


def table_rows(rows: Iterable[Row], columns: Sequence[Column | str] = ()) -> list[str]:
    """The lines of a table, its header first. Nothing is cut or wrapped."""
    records = list(map(_fields, rows))
    laid_out = []
    for wanted in columns or _keys(records):
        column = Column(wanted) if isinstance(wanted, str) else wanted
        values = [record.get(column.key) for record in records]
        cells = [safe_text(column.title or column.key), *(_shown(value, column.spec) for value in values)]
        laid_out.append(_aligned(cells, right=any(map(_is_number, values))))
    return ["  ".join(line).rstrip(" ") for line in zip(*laid_out, strict=True)]
