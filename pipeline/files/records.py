"""The formats in which each row names its own fields: JSON, JSON Lines, a program's dicts, and PGN."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import msgspec
import numpy as np

from ladderline.pipeline.files import source
from ladderline.pipeline.files.grid import SAMPLED_ROWS, Cells, Loaded, Sheet, as_text, counted, fold
from ladderline.pipeline.files.refusals import Note
from ladderline.pipeline.files.tables import plain
from ladderline.schemas.errors import InputError

_TAG_OR_MOVES = re.compile(
    r'\[(\w+)\s+"((?:[^\\\n]|\\.)*?)"\s*\]|[%;][^\n]*|(\{[^{}]*\}|[^\s\[{;][^\n{;]*|\[[^\n]*)'
)
_ESCAPED = re.compile(r'\\(["\\])')
_PARTLY_KNOWN = re.compile(r"\d{4}\.(?:\d\d|\?\?)\.\?\?")


class Envelope(msgspec.Struct, gc=False):
    """What tells one kind of line from another."""

    type: Any = None
    void: Any = None
    sides: msgspec.Raw = msgspec.Raw()


def _sheet(name: str, unit: str, lines: list[int], rows: list[Any], faults: Mapping[int, str]) -> Sheet:
    header = list({key: None for row in rows for key in row})
    source.check_limit(name, len(header), source.COLUMNS, "distinct keys")

    def texts(at: int) -> Iterator[str]:
        return (as_text(row.get(header[at])) for row in rows)

    def load(columns: list[int]) -> Loaded:
        return Loaded(np.array(lines, np.int64), [Cells.of(texts(at)) for at in columns], faults)

    return Sheet(name, unit, header, load, lambda at: list(islice(texts(at), SAMPLED_ROWS)))


@dataclass(frozen=True)
class Records:
    """JSON texts, by where each stands in its file."""

    name: str
    unit: str
    raw: dict[int, bytes]
    faults: dict[int, str] = field(default_factory=dict)  # found so far

    def decoded(self, shape: type[Any]) -> dict[int, Any]:
        """What is not an object becomes an empty one, and a fault."""
        decode, found = msgspec.json.Decoder(shape).decode, {}
        for line, raw in self.raw.items():
            try:
                found[line] = decode(raw)
            except RecursionError:
                found[line], self.faults[line] = shape(), "nested too deeply"
            except msgspec.DecodeError as error:
                hint = "; JSON has no NaN or Infinity, so write null" * (b"NaN" in raw or b"Inf" in raw)
                found[line], self.faults[line] = shape(), f"not one JSON object ({error}){hint}"
        return found

    def sheet(self) -> Sheet:
        """The objects as rows. `{"winner": {"id": 1}}` has the column `winner.id`."""
        rows = list(self.decoded(dict).values())
        if len({key for row in rows for key in row}) == 1:  # each is wrapped, as in {"match": {…}}
            rows = [next((inner for inner in row.values() if type(inner) is dict), row) for row in rows]
        for row in rows:
            for key in [key for key, value in row.items() if type(value) is dict]:
                row.update((f"{key}.{inner}", value) for inner, value in row.pop(key).items())
        if self.faults and not any(rows):
            line, cause = min(self.faults.items())
            raise InputError(f"{self.name}, {self.unit} {line}: {cause}")
        return _sheet(self.name, self.unit, list(self.raw), rows, self.faults)


def open_objects(name: str, items: Sequence[Any]) -> Records:
    """Dicts or events that a program holds."""
    encode, raw = msgspec.json.Encoder(enc_hook=plain).encode, {}
    for number, item in enumerate(items, 1):
        try:
            raw[number] = encode(item)
        except (NotImplementedError, TypeError, ValueError, RecursionError) as error:
            raise InputError(f"{name}, item {number}: {error}") from None
    return Records(name, "item", raw)


def open_json(name: str, raw: bytes) -> Records:
    if raw.lstrip().startswith(b"["):
        source.check_limit(name, raw.count(b","), 10 * source.ROWS, "values")
        try:
            items = msgspec.json.decode(raw, type=list[msgspec.Raw])
        except (msgspec.DecodeError, RecursionError) as error:
            raise InputError(f"{name}: not one JSON array ({error})") from None
        source.check_limit(name, len(items), source.ROWS, "items")
        return Records(name, "item", dict(enumerate(map(bytes, items), 1)))
    with suppress(msgspec.DecodeError, RecursionError):  # one object, perhaps spread over several lines
        return Records(name, "line", {1: bytes(msgspec.json.decode(raw, type=msgspec.Raw))})
    source.check_limit(name, max(raw.count(b"\n"), raw.count(b"\r")), source.ROWS, "lines")
    return Records(name, "line", {at: line for at, line in enumerate(raw.splitlines(), 1) if line.strip()})


def _games(text: str) -> tuple[list[int], list[dict[str, str]]]:
    lines: list[int] = []
    games: list[dict[str, str]] = []
    line, counted_to, in_moves = 1, 0, True
    for found in _TAG_OR_MOVES.finditer(text):
        tag, value, moves = found.groups()
        if tag:
            if in_moves or tag in games[-1]:
                line, counted_to = line + text.count("\n", counted_to, found.start()), found.start()
                lines.append(line)
                games.append({})
            games[-1][tag] = _ESCAPED.sub(r"\1", value) if "\\" in value else value.strip("?.:") and value
        in_moves = bool(moves) or (in_moves and not tag)
    return lines, games


def open_pgn(name: str, text: bytes, wanted: Collection[str], note: Note) -> Sheet:
    """Chess games. Besides the players, the result and the date, only the tags in `wanted` become columns."""
    lines, games = _games(text.decode().replace("\r\n", "\n").replace("\r", "\n"))
    source.check_limit(name, len(games), source.ROWS, "games")
    asked, rows, vague = set(map(fold, wanted)), [], 0
    for game in games:
        row = {tag: game.get(tag, "") for tag in ("White", "Black", "Result")}
        day = game.get("UTCDate") or game.get("Date") or game.get("EventDate", "")
        if _PARTLY_KNOWN.fullmatch(day):
            day, vague = day.replace("??", "01"), vague + 1
        if day:
            row["Date"] = f"{day} {game['UTCTime']} UTC" if game.get("UTCTime") else day
        rows.append({tag: value for tag, value in game.items() if fold(tag) in asked} | row if asked else row)
    if vague:
        note(f"{name}: {counted(vague, 'game')} with no day or month, taken as on the first")
    return _sheet(name, "line", lines, rows, {})
