"""JSON Lines, or one JSON array or object: rows of a table, or events."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NoReturn

import msgspec
import numpy as np

from ladderline.pipeline.files import source
from ladderline.pipeline.files.grid import Cells, Lines, Sheet, as_text
from ladderline.schemas.errors import InputError

_START = re.compile(rb'\s*(?:\{\s*["}]|\[\s*[{\]])')


class Envelope(msgspec.Struct, gc=False):
    """What tells one kind of line from another."""

    type: Any = None
    void: Any = None
    sides: msgspec.Raw = msgspec.Raw()


@dataclass(frozen=True)
class Records:
    """JSON texts, and where each stands in its file."""

    name: str
    unit: str
    lines: list[int]
    raw: list[bytes]

    def fail(self, at: int, cause: object) -> NoReturn:
        raise InputError(f"{self.name}, {self.unit} {self.lines[at]}: {cause}") from None

    def decoded(self, shape: type[Any]) -> Iterator[Any]:
        decode = msgspec.json.Decoder(shape).decode
        for at, raw in enumerate(self.raw):
            try:
                yield decode(raw)
            except RecursionError:
                self.fail(at, "nested too deeply")
            except msgspec.DecodeError as error:
                hint = (
                    "; JSON has no NaN or Infinity, so write null" if b"NaN" in raw or b"Inf" in raw else ""
                )
                self.fail(at, f"not one JSON object ({error}){hint}")

    def only(self, kept: list[int]) -> "Records":
        return Records(self.name, self.unit, [self.lines[at] for at in kept], [self.raw[at] for at in kept])

    def sheet(self) -> Sheet:
        """The objects as rows. `{"winner": {"id": 1}}` has the column `winner.id`."""
        rows = [_flattened(row) for row in self.decoded(dict)]
        header = list({key: None for row in rows for key in row})
        source.check_limit(self.name, len(header), source.COLUMNS, "distinct keys")

        def cell(at: int, key: str) -> str:
            value = rows[at].get(key)
            if isinstance(value, list | dict):
                self.fail(at, f"{key} holds a list or an object, where one value is needed")
            return as_text(value)

        def load(columns: list[int]) -> tuple[Lines, list[Cells]]:
            cells = [Cells.of(cell(at, header[column]) for at in range(len(rows))) for column in columns]
            return np.array(self.lines, np.int64), cells

        return Sheet(self.name, self.unit, header, load)


def _flattened(row: dict[str, Any]) -> dict[str, Any]:
    for key in [key for key, value in row.items() if type(value) is dict]:
        row.update((f"{key}.{inner}", value) for inner, value in row.pop(key).items())
    return row


def looks_like_json(name: str, text: bytes) -> bool:
    return bool(_START.match(text)) or name.lower().removesuffix(".gz").endswith(
        (".json", ".jsonl", ".ndjson")
    )


def open_records(name: str, raw: bytes) -> Records:
    if raw.lstrip().startswith(b"["):
        source.check_limit(name, raw.count(b","), 10 * source.ROWS, "values")
        try:
            items = msgspec.json.decode(raw, type=list[msgspec.Raw])
        except (msgspec.DecodeError, RecursionError) as error:
            raise InputError(f"{name}: not one JSON array ({error})") from None
        source.check_limit(name, len(items), source.ROWS, "items")
        return Records(name, "item", list(range(1, len(items) + 1)), list(map(bytes, items)))
    with suppress(msgspec.DecodeError, RecursionError):  # one object, perhaps spread over several lines
        return Records(name, "line", [1], [bytes(msgspec.json.decode(raw, type=msgspec.Raw))])
    source.check_limit(name, max(raw.count(b"\n"), raw.count(b"\r")), source.ROWS, "lines")
    lines = raw.splitlines()
    filled = [number for number, line in enumerate(lines, 1) if line and not line.isspace()]
    return Records(name, "line", filled, [lines[number - 1] for number in filled])
