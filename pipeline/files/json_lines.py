"""JSON Lines, or one JSON array or object: rows of a table, or events."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import msgspec

from ladderline.pipeline.files import source
from ladderline.pipeline.files.grid import Sheet
from ladderline.pipeline.files.tables import plain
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
    faults: dict[int, str] = field(default_factory=dict)  # found so far, by line

    def decoded(self, shape: type[Any]) -> list[Any]:
        """What is not an object becomes an empty one, and a fault."""
        decode, found = msgspec.json.Decoder(shape).decode, []
        for line, raw in zip(self.lines, self.raw, strict=True):
            try:
                found.append(decode(raw))
                continue
            except RecursionError:
                self.faults[line] = "nested too deeply"
            except msgspec.DecodeError as error:
                hint = (
                    "; JSON has no NaN or Infinity, so write null" if b"NaN" in raw or b"Inf" in raw else ""
                )
                self.faults[line] = f"not one JSON object ({error}){hint}"
            found.append(shape())
        return found

    def only(self, kept: list[int]) -> "Records":
        return Records(self.name, self.unit, [self.lines[at] for at in kept], [self.raw[at] for at in kept])

    def sheet(self) -> Sheet:
        """The objects as rows. `{"winner": {"id": 1}}` has the column `winner.id`."""
        rows = list(map(_flattened, self.decoded(dict)))
        sheet = Sheet.of_records(self.name, self.unit, self.lines, rows, self.faults)
        source.check_limit(self.name, len(sheet.header), source.COLUMNS, "distinct keys")
        if self.faults and not sheet.header:
            line, cause = min(self.faults.items())
            raise InputError(f"{self.name}, {self.unit} {line}: {cause}")
        return sheet


def _flattened(row: dict[str, Any]) -> dict[str, Any]:
    for key in [key for key, value in row.items() if type(value) is dict]:
        row.update((f"{key}.{inner}", value) for inner, value in row.pop(key).items())
    return row


def looks_like_json(name: str, text: bytes) -> bool:
    return bool(_START.match(text)) or name.lower().removesuffix(".gz").endswith(
        (".json", ".jsonl", ".ndjson")
    )


def open_objects(name: str, items: Sequence[Any]) -> Records:
    """Dicts or events that a program holds."""
    encode, raw = msgspec.json.Encoder(enc_hook=plain).encode, []
    for number, item in enumerate(items, 1):
        try:
            raw.append(encode(item))
        except (NotImplementedError, TypeError, ValueError, RecursionError) as error:
            raise InputError(f"{name}, item {number}: {error}") from None
    return Records(name, "item", list(range(1, len(raw) + 1)), raw)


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
