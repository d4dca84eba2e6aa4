"""The form that every table takes once it is read: columns of text, each distinct value kept once.

A history repeats its players, maps and days, so work done per distinct value is what makes reading quick.
"""

import functools
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from itertools import chain, count
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import DTypeLike, NDArray

from ladderline.pipeline.files.refusals import LISTED
from ladderline.pipeline.history import starts_of

Mask = NDArray[np.bool_]
Lines = NDArray[np.int64]
Floats = NDArray[np.float64]
HeaderScore = Callable[[Sequence[str]], int]  # how many known columns a row names

HEADER_WITHIN = 100  # rows from the top
SAMPLED_ROWS = 200  # from the top, to tell what a column holds
_SURE_SCORE, _HEADER_HEIGHT = 3, 3  # after a row with so many known columns, so many more are tried
_EXACT_IN_FLOAT = 2**53
_QUOTED_LENGTH = 60
_MISSING = frozenset({"", "-", "–", "—", "?", "na", "n/a", "#n/a", "null", "\\n", "tbd", "tba"})


def quoted(text: str) -> str:
    return f'"{text[:_QUOTED_LENGTH]}{"…" if len(text) > _QUOTED_LENGTH else ""}"'


def some(items: Sequence[object], most: int = 5) -> str:
    return ", ".join(map(str, items[:most])) + f" and {len(items) - most:,} more" * (len(items) > most)


def all_quoted(texts: Iterable[str]) -> str:
    return some([quoted(text.strip()) for text in texts if text.strip()], LISTED)


def listed(unit: str, numbers: Sequence[int]) -> str:
    return f"{unit}{'s' * (len(numbers) > 1)} {some(numbers)}"


def counted(amount: int, noun: str, plural: str = "") -> str:
    return f"{amount:,} {noun if amount == 1 else plural or noun + 's'}"


def fold(text: str) -> str:
    """A keyword without its letter case, width or outer spaces."""
    return unicodedata.normalize("NFKC", text).casefold().strip()


def label_key(text: str) -> str:
    """Equal for spellings of one label: its case, width, spaces and closing full stop mean nothing."""
    return "".join(fold(text).split()).rstrip(".。") or text


def is_missing(text: str) -> bool:
    """Whether the text is how people or their tools write "no value"."""
    return fold(text) in _MISSING


def as_text(value: object) -> str:
    """A typed cell, spelled so that it can be read only one way."""
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return ""
    if isinstance(value, float) and abs(value) >= _EXACT_IN_FLOAT:
        return f"{value:.16e}"  # so that it is not taken for a whole id
    if isinstance(value, float | Decimal):
        if value == int(value):
            return str(int(value))
        spelled = repr(float(value))
        return f"{spelled}0" if spelled[-4:-3] == "." else spelled  # 1.250 could be thousands
    if isinstance(value, bytes):
        text = value.decode(errors="surrogateescape")
        return text if text.isprintable() else value.hex()
    if isinstance(value, list):
        return msgspec.json.encode([v if isinstance(v, dict | list) else as_text(v) for v in value]).decode()
    if isinstance(value, datetime) and value.tzinfo is None and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, date | time):
        return value.isoformat()
    return str(value)


@dataclass(frozen=True)
class Cells:
    """A column: row `i` holds `values[codes[i]]`. A value may be in no row, or be listed twice."""

    codes: NDArray[Any]  # whole numbers, often of one byte
    values: list[str]

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Cells":
        seen: dict[str, int] = defaultdict(count().__next__)
        return cls(np.fromiter(map(seen.__getitem__, texts), np.int32), list(seen))

    def __getitem__(self, row: int) -> str:
        return self.values[int(self.codes[row])]

    def map(self, convert: Callable[[str], object], dtype: DTypeLike) -> NDArray[Any]:
        """`convert` of each row's text."""
        converted = np.fromiter(map(convert, self.values), dtype, len(self.values))
        if len(converted) and (converted == converted[0]).all():
            return np.full(len(self.codes), converted[0])
        return converted.take(self.codes)

    def among(self, texts: Container[str]) -> Mask:
        return self.map(texts.__contains__, bool)

    def respelled(self, spelling: Callable[[str], str]) -> "Cells":
        return Cells(self.codes, list(map(spelling, self.values)))

    def take(self, rows: Mask | Lines) -> "Cells":
        return Cells(self.codes[rows] if rows.dtype == bool else self.codes.take(rows), self.values)

    def as_labels(self) -> "Cells":
        """With one spelling for each label: the first."""
        spelled = {label_key(text): text for text in reversed(self.values)}
        return self.respelled(lambda text: spelled[label_key(text)])

    def only(self, rows: Mask) -> "Cells":
        """With the other rows empty."""
        return Cells(
            np.where(rows, self.codes, np.min_scalar_type(len(self.values)).type(len(self.values))),
            [*self.values, ""],
        )

    def numbers(self) -> NDArray[np.int32]:
        """Equal for the rows that hold the same text."""
        return Cells.of(self.values).codes.take(self.codes)

    def used(self) -> set[str]:
        return set(map(self.values.__getitem__, np.flatnonzero(np.bincount(self.codes)).tolist()))

    def tolist(self) -> list[str]:
        if len(self.values) == 1:
            return self.values * len(self.codes)
        texts: list[str] = np.fromiter(self.values, object, len(self.values)).take(self.codes).tolist()
        return texts

    @classmethod
    def stacked(cls, columns: Sequence["Cells"]) -> "Cells":
        """One below the other."""
        values = list(chain.from_iterable(column.values for column in columns))
        offsets = starts_of([len(column.values) for column in columns]).astype(
            np.min_scalar_type(len(values))
        )
        return cls(np.concatenate([own.codes + offsets[at] for at, own in enumerate(columns)]), values)

    def joined(self, other: "Cells", combine: Callable[[str, str], str]) -> "Cells":
        width = max(len(other.values), 1)
        pairs, codes = np.unique(self.codes.astype(np.int64) * width + other.codes, return_inverse=True)
        values = [combine(self.values[pair // width], other.values[pair % width]) for pair in pairs.tolist()]
        return Cells(codes.astype(np.int32), values)


def first_alike(*columns: NDArray[np.integer]) -> Lines:
    """For each row, the first row that is equal to it in all of these columns."""
    firsts = columns[0].astype(np.int64)
    for column in columns[1:] or columns:
        keys = firsts * (int(column.max(initial=0)) + 1) + column
        order = np.argsort(keys, kind="stable")
        runs = Runs.along(keys[order])
        firsts[order] = order[runs.firsts][runs.of]
    return firsts


@dataclass(frozen=True)
class Runs:
    """Adjacent rows that belong together: a match's, or a side's."""

    bounds: Lines  # where each run starts, and then where the last ends

    @classmethod
    def along(cls, numbers: NDArray[np.integer]) -> "Runs":
        opens = np.ones(len(numbers) + 1, bool)
        opens[1:-1] = numbers[1:] != numbers[:-1]
        return cls(np.flatnonzero(opens))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @property
    def firsts(self) -> Lines:
        return self.bounds[:-1]

    @functools.cached_property
    def sizes(self) -> Lines:
        return np.diff(self.bounds)

    @functools.cached_property
    def of(self) -> Lines:
        """Each row's run."""
        return np.repeat(np.arange(len(self)), self.sizes)

    def over(self, combine: np.ufunc, values: NDArray[Any]) -> NDArray[Any]:
        """For each row, the values of its run combined."""
        return (
            values if len(self) == len(values) else combine.reduceat(values, self.firsts).repeat(self.sizes)
        )

    def anywhere(self, holds: Mask) -> Mask:
        """For each row, whether this holds somewhere in its run."""
        return self.over(np.logical_or, holds) if holds.any() and not holds.all() else holds

    def differing(self, values: Floats) -> float:
        """The share of the runs of several rows whose values differ."""
        differ = self.over(np.fmax, values) > self.over(np.fmin, values)
        return int(differ[self.firsts].sum()) / max(int((self.sizes > 1).sum()), 1)


def find_header(rows: Sequence[Sequence[str]], score: HeaderScore) -> tuple[int, int, int]:
    """Of the row that names the most known columns: how many, its width up to 2, and minus its place."""
    best = (0, 0, 0)
    for at, row in enumerate(rows[:HEADER_WITHIN]):
        if best[0] < _SURE_SCORE or at + best[2] <= _HEADER_HEIGHT:
            best = max(best, (score(row), min(sum(map(bool, row)), 2), -at))
    return best


def top_of(rows: Sequence[Sequence[str]]) -> Callable[[int], list[str]]:
    """A sheet's `top`, from the rows below its header."""
    return lambda at: [row[at] if at < len(row) else "" for row in rows[:SAMPLED_ROWS]]


class Loaded(NamedTuple):
    lines: Lines  # where each row stands
    columns: list[Cells]
    faults: Mapping[int, str]  # by line


@dataclass(frozen=True)
class Sheet:
    """A table whose header is known. `load` reads the chosen columns, and `top` the first cells of one."""

    name: str
    unit: str  # what a position is called: "line", "row" or "item"
    header: list[str]
    load: Callable[[list[int]], Loaded]
    top: Callable[[int], list[str]]
    separator: str = ""  # if people type it: its header may be missing, and cells guarded against formulas
    tabs: Sequence[str] = ()  # of a workbook: this sheet's title, and then the others'

    @functools.cached_property
    def sample(self) -> Callable[[int], list[str]]:
        """A column's first cells that hold something."""
        top, header = self.top, self.header
        return functools.cache(
            lambda at: [tidy(t) for t in top(at) if t and t != header[at] and not is_missing(t)]
        )

    def called(self, column: int) -> str:
        """How `--column` names a column: by its header, or by its number if that would not do."""
        title = self.header[column].strip()
        alone = sum(fold(other) == fold(title) for other in self.header) == 1
        typable = title and title.isprintable() and not {*",="} & {*title}
        return title if alone and typable else f"#{column + 1}"


def tidy(text: str) -> str:
    """Without the differences that someone typing a name cannot see."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip().strip("\ufeff\u200b")
