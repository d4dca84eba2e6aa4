"""CSV and TSV. The header is the row near the top that names the most known columns, under any separator."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from ladderline.pipeline.files import grid, source
from ladderline.pipeline.files.grid import Cells, Lines, Loaded, Sheet, counted, listed
from ladderline.pipeline.files.refusals import Note
from ladderline.pipeline.history import starts_of
from ladderline.schemas.errors import InputError

_SEPARATORS = "\t;,|"  # in order of preference: a comma may well be inside a title, and a tab never is
_HEAD_LENGTH = 2**18
_PARSER_BYTES, _PARSER_THREAD_BYTES = 4, 2**27  # for each byte of text, and for its thread's stack and heap
_OPEN_QUOTE = "a double quote is left open or misplaced"

Ragged = dict[int, Sequence[str]]  # the rows that have more or fewer cells than they should, by number


def _cells(array: Any) -> Cells:
    """Of an Arrow array, without `to_numpy` and `compute`, which are slow to import."""
    if array.type == "string":
        return Cells(np.arange(len(array), dtype=np.int32), array.to_pylist())
    values = array.dictionary.to_pylist()
    return Cells(np.from_dlpack(array.indices).astype(np.min_scalar_type(len(values))), values)


def _parse(
    text: bytes | memoryview, separator: str, width: int, wanted: Sequence[int], unique: Collection[int] = ()
) -> tuple[list[Cells], Ragged]:
    """The wanted columns. No repeats are looked for in those that seem `unique`, as ids do.

    Arrow takes rows of one width at a time, so those of another are parsed again.
    """
    import pyarrow as pa
    from pyarrow import csv

    others: dict[int, dict[int, str]] = defaultdict(dict)

    def set_aside(row: Any) -> str:
        others[row.actual_columns][row.number - 1] = f"{row.text}\n"
        return "skip"

    # Short of memory, Arrow's parser aborts the process. Asking for its share first raises MemoryError.
    np.empty(_PARSER_BYTES * len(text) + _PARSER_THREAD_BYTES, np.uint8)
    coded = pa.dictionary(pa.int32(), pa.string())
    types = {str(at): pa.string() if at in unique else coded for at in wanted if at < width}
    table = csv.read_csv(
        pa.BufferReader(text),
        csv.ReadOptions(use_threads=False, block_size=len(text) + 1, column_names=[*map(str, range(width))]),
        csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        csv.ConvertOptions(check_utf8=False, include_columns=list(types), column_types=types),
        memory_pool=pa.system_memory_pool(),
    )
    ragged: Ragged = {}
    for own, rows in others.items():
        source.check_limit("a row", own, source.COLUMNS, "columns")
        again, _ = _parse("".join(rows.values()).encode(), separator, own, range(own))
        ragged |= zip(rows, zip(*map(Cells.tolist, again), strict=True), strict=True)

    def column(at: int) -> Cells:
        blank = [Cells(np.zeros(len(table), np.uint8), [""])]
        parts = [_cells(chunk) for chunk in table[str(at)].chunks if len(chunk)] if at < width else blank
        if len(parts) == 1 and not ragged:
            return parts[0]
        rest = Cells.of(row[at] if at < len(row) else "" for row in ragged.values())
        numbers = np.append(np.delete(np.arange(len(table) + len(ragged)), list(ragged)), list(ragged))
        return Cells.stacked([*parts, rest]).take(np.argsort(numbers, kind="stable"))

    return list(map(column, wanted)), ragged


def _tightened(text: bytes, separator: str) -> bytes:
    """Without spaces before an opening quote, which Arrow would then take for a letter."""
    ends = separator.encode() + b"\r\n"
    spaced = rb'(?<![^%b]) +(?="[^"]|""[%b]|""")' % (ends, ends)
    return re.sub(spaced, b"", text) if b'"' in text and b' "' in text else text


def _rows(text: bytes, separator: str) -> list[Sequence[str]]:
    """The cells of each row of a short text."""
    (firsts,), ragged = _parse(_tightened(text, separator), separator, 1, [0])
    return [ragged.get(number, [first]) for number, first in enumerate(firsts.tolist())]


def _line_ends(text: str) -> int:
    return text.count("\n") + text.count("\r") - text.count("\r\n")


def _first_lines(name: str, text: bytes, first: int, separator: str, width: int) -> Lines:
    """Where each row starts, if cells span lines. Arrow counts no lines, and lets an open quote run on."""
    columns, ragged = _parse(text, separator, width, range(width))
    wraps = np.sum([cells.map(_line_ends, np.int64) for cells in columns], axis=0)
    wraps[list(ragged)] = [sum(map(_line_ends, cells)) for cells in ragged.values()]
    starts, lines = starts_of(1 + wraps), text.replace(b" ", b"").splitlines(keepends=True)
    for row in np.flatnonzero(wraps).tolist():
        written = b"".join(lines[starts[row] : starts[row + 1]]).decode()
        for cell in filter(_line_ends, ragged.get(row) or [cells[row] for cells in columns]):
            inside = cell.replace(" ", "").replace('"', '""')
            if not any(f'"{inside}"{end}' in written for end in (separator, "\r", "\n")):
                raise InputError(f"{name}, line {first + starts[row]}: {_OPEN_QUOTE}")
    return first + starts[:-1]


def open_delimited(name: str, text: bytes, score: grid.HeaderScore, note: Note) -> Sheet:
    """`text` is UTF-8, and not empty."""
    top = text[:_HEAD_LENGTH].splitlines(keepends=True)[: grid.HEADER_WITHIN + grid.SAMPLED_ROWS]
    head = b"".join(top).decode(errors="ignore").encode() + b"\n"
    splits = {mark: _rows(head, mark) for mark in _SEPARATORS if mark == "," or mark.encode() in head}
    ranks = {mark: grid.find_header(rows, score) for mark, rows in splits.items()}
    separator = max(ranks, key=ranks.__getitem__)
    rows, at = splits[separator], -ranks[separator][2]
    above, below = (sum(1 + sum(map(_line_ends, row)) for row in rows[:end]) for end in (at, at + 1))
    if len(text) > _HEAD_LENGTH == sum(map(len, top[:below])):
        raise InputError(f"{name}: no header ends within the first {_HEAD_LENGTH:,} bytes")
    if below > len(top):
        raise InputError(f"{name}, line {above + 1}: {_OPEN_QUOTE}")
    if any(cell.strip() for row in rows[:at] for cell in row):
        note(f"{name}: the header is line {above + 1}; what is above it is not read")
    # A quote that is left open in the last row shows only if it has another line to run on into.
    ending = b"\n" * (not text.endswith(b"\n")) + b"\n" * (b'"' in text or below == len(top))
    text, width, sample = _tightened(text + ending, separator), len(rows[at]), grid.top_of(rows[at + 1 :])
    start = sum(map(len, text[: _HEAD_LENGTH + 2].splitlines(keepends=True)[:below]))
    # Every row may lack its last cells, or have one too many.
    [(usual, _)] = Counter([len(row) for row in rows[at + 1 :] if row[1:]] or [width]).most_common(1)

    def load(wanted: list[int]) -> Loaded:
        height = text.count(b"\n") + (text.count(b"\r") - text.count(b"\r\n") if b"\r" in text else 0) - below
        source.check_limit(name, height - text.endswith(b"\n\n"), source.ROWS, "lines")
        source.check_limit(name, usual * height, source.FILE_BYTES, "cells")
        unique = [at for at in wanted if len(set(sample(at))) == grid.SAMPLED_ROWS]
        asked = [*wanted, *range(width, usual)]
        columns, ragged = _parse(memoryview(text)[start:], separator, usual, asked, unique)
        lines = below + 1 + np.arange(height)
        if len(columns[0].codes) != height:
            lines = _first_lines(name, text[start:], below + 1, separator, usual)
        if not ragged and usual == width:
            return Loaded(lines, columns, {})
        widths, filled = np.full(len(lines), usual), [cells.map(str.strip, bool) for cells in columns]
        widths[list(ragged)] = list(map(len, ragged.values()))
        written = np.any(filled, axis=0)
        written[list(ragged)] = [bool("".join(cells).strip()) for cells in ragged.values()]
        if short := lines[(widths < width) & written].tolist():
            rows_cut = f"{counted(len(short), 'row')} shorter than the header"
            note(f"{name}: {rows_cut}, read with the last cells empty ({listed('line', short)})")
        long = np.flatnonzero(np.any(filled[len(wanted) :], axis=0)).tolist()
        long += [row for row, cells in ragged.items() if "".join(cells[width:]).strip()]
        cause = f"but the header has {width}; put double quotes around a value that holds {separator!r}"
        faults = {int(lines[row]): f"{widths[row]} cells, {cause}" for row in long}
        return Loaded(lines, columns[: len(wanted)], faults)

    return Sheet(name, "line", list(rows[at]), load, sample, separator)
