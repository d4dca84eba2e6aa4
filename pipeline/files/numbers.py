"""Numbers as people write them: 1.5, 1,5, 1,250.5 and 1 250,5."""

import functools
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal

import numpy as np

from ladderline.pipeline.files.fields import Table
from ladderline.pipeline.files.grid import Floats, fold, is_missing
from ladderline.pipeline.files.refusals import Refusal, Way
from ladderline.schemas import limits

_SPELLINGS = {  # a number with an exponent has no marks for thousands
    "point": re.compile(
        r"[+-]?(?:(?:(?!.*e)[1-9]\d{0,2}(?:[, '’]\d{3})+|\d+)(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?"
    ),
    "comma": re.compile(r"[+-]?(?:(?:(?!.*e)[1-9]\d{0,2}(?:[. '’]\d{3})+|\d+)(?:,\d*)?|,\d+)(?:e[+-]?\d+)?"),
}
_PLAIN = re.compile(r"-?[0-9]+\.[0-9]{4,}")  # as programs write them; worth a short cut
_SAVED_AS_FLOAT = re.compile(r"\d{1,20}\.0|\d(?:\.\d{1,20})?[Ee]\+\d\d?", re.ASCII)
_ROUNDED_FROM = 1e11  # where spreadsheets begin to show only six digits
_TO_PYTHON = {"point": str.maketrans("", "", ", '’"), "comma": str.maketrans(",", ".", ". '’")}


@functools.lru_cache(maxsize=4096)
def readings(text: str) -> Mapping[str, float]:
    """The text's value under each decimal mark with which it is a number."""
    if _PLAIN.fullmatch(text):
        return {"point": float(text)}
    text = fold(text).replace("−", "-")
    fitting = (mark for mark, spelling in _SPELLINGS.items() if spelling.fullmatch(text))
    return {mark: float(text.translate(_TO_PYTHON[mark])) for mark in fitting}


def number_in(text: str) -> float:
    """The text's value, where the decimal mark hardly matters, or NaN."""
    return min(readings(text).values(), default=math.nan)


def _is_numeric(text: str) -> bool:
    return text.isdigit() or _SAVED_AS_FLOAT.fullmatch(text) is not None


def _unrounded(text: str) -> bool:
    if "+" in text and _is_numeric(text) and float(text) >= (_ROUNDED_FROM if len(text) < 22 else 2**24):
        raise Refusal("is an id that a spreadsheet has rounded, or a float has; store ids as text")
    return True


def _restored(text: str) -> str:
    if not _SAVED_AS_FLOAT.fullmatch(text) or (number := Decimal(text)) != int(number):
        return text
    return str(int(number))


def whole_ids(table: Table, fields: Iterable[str]) -> Table:
    """Restores numeric ids that a program has saved as 101.0 or 1.01E+02."""
    for field in filter(table.__contains__, fields):
        cells = table[field]
        together = "".join(cells.values)
        if "+" in together:
            table.parse(field, _unrounded, bool)
        # Among names, "2.0" is a name.
        marked = "." in together or "+" in together
        if marked and 2 * sum(map(_is_numeric, cells.values)) > sum(map(bool, cells.values)):
            table = table.having(field, cells.respelled(_restored))
    return table


def decimal_mark(table: Table, fields: Iterable[str]) -> str | None:
    """The mark that these columns use, if an option gives it, or their numbers show it and agree."""
    spelled = (text for field in fields for text in table[field].values if "." in text or "," in text)
    shown = {next(iter(found)) for found in map(readings, spelled) if len(found) == 1}
    return table.options.decimal or (shown.pop() if len(shown) == 1 else None)


def read_scores(table: Table, fields: Sequence[str]) -> list[Floats]:
    """Columns of scores or statistics, which share a decimal mark."""
    mark = decimal_mark(table, fields)
    return [read_numbers(table, field, mark, -limits.SIDE_SCORE, limits.SIDE_SCORE) for field in fields]


def read_numbers(
    table: Table, field: str, mark: str | None, low: float, high: float, *, whole: bool = False
) -> Floats:
    """A column of numbers from `low` to `high`, with NaN where there is none."""

    def number(text: str) -> float:
        if is_missing(text):
            return math.nan
        if not (found := readings(text)):
            raise ValueError("is not a number")
        possible = [found[mark]] if mark and mark in found else list(found.values())
        if whole and not (possible := [value for value in possible if value.is_integer()]):
            raise ValueError("is not a whole number")
        if not (within := {value for value in possible if low <= value <= high}):
            raise ValueError(f"is not from {low:,g} to {high:,g}")
        if len(within) > 1:
            either = " or ".join(f"{value:g}" for value in sorted(within))
            raise Refusal(f"could be {either}", *(Way(f"for {v:g}", decimal=m) for m, v in found.items()))
        return within.pop()

    return table.parse(field, number, np.float64)
