"""CSV and TSV. The header is the line near the top that names the most known columns."""

import csv
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from ladderline.pipeline.files import source
from ladderline.pipeline.files.grid import SAMPLED_ROWS, Cells, Lines, Loaded, Note, Sheet, counted, listed
from ladderline.schemas.errors import InputError

HeaderScore = Callable[[Sequence[str]], int]

HEADER_WITHIN = 100  # rows from the top
_SEPARATORS = "\t;,|"  # in order of preference: a comma may well be inside a title, and a tab never is
_SNIFFED_LENGTH = 1_000  # the sniffer's time grows with the square of a line's length
_HEAD_LENGTH = 2**18
_TRIED_ROWS = 1_024
_SURE_SCORE = 3  # known columns; after such a line, only the next few are tried
_HEADER_HEIGHT = 3
_PARSER_BYTES, _PARSER_THREAD_BYTES = 4, 2**27  # for each byte of text, and for its thread's stack and heap


def _separator(line: str) -> str:
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    try:
        return sniffer.sniff(line[:_SNIFFED_LENGTH].replace("'", ""), _SEPARATORS).delimiter
    except csv.Error:
        return ","


def _header_at(lines: list[str], at: int) -> tuple[list[str], str, int]:
    """The cells that start on a line, their separator, and the line after them: a title may be wrapped."""
    separator = _separator(lines[at].rstrip("\r\n"))
    reader = csv.reader(lines[at:], delimiter=separator, skipinitialspace=True)
    try:
        return next(reader), separator, at + reader.line_num
    except csv.Error:
        return [], separator, at + 1


def open_delimited(name: str, text: bytes, score: HeaderScore, note: Note) -> Sheet:
    """`text` is UTF-8, and not empty."""
    head = text[:_HEAD_LENGTH].splitlines(keepends=True)[: HEADER_WITHIN + SAMPLED_ROWS]
    lines = [line.decode(errors="ignore") for line in head]
    best, start = (-1, 0), 0
    for at in range(min(len(lines), HEADER_WITHIN)):
        if best[0] >= _SURE_SCORE and at > start + _HEADER_HEIGHT:
            break
        cells = _header_at(lines, at)[0]
        if (rank := (score(cells), min(len(cells), 2))) > best:
            best, start = rank, at
    header, separator, below = _header_at(lines, start)
    source.check_limit(name, len(header), source.COLUMNS, "columns")
    if len(text) > _HEAD_LENGTH == sum(map(len, head[:below])):
        raise InputError(f"{name}: no header ends within the first {_HEAD_LENGTH:,} bytes")
    if "".join(lines[:start]).strip(f'{_SEPARATORS} "\r\n'):
        note(f"{name}: the header is line {start + 1}; what is above it is not read")
    sample: list[list[str]] = []
    with suppress(csv.Error):
        sample += islice(csv.reader(lines[below:], delimiter=separator, skipinitialspace=True), SAMPLED_ROWS)
    body = _Body(name, text[sum(map(len, head[:below])) :], below + 1, separator, len(header), note)
    return Sheet(
        name, "line", header, body.load, lambda at: [row[at] for row in sample if at < len(row)], guarded=True
    )


def _line_ends(text: bytes) -> int:
    return text.count(b"\n") + (text.count(b"\r") - text.count(b"\r\n") if b"\r" in text else 0)


def _cells(column: Any) -> Cells:
    """An Arrow column, without `to_numpy` and `compute`, which are slow to import."""
    if column.type == "string" or not len(column):
        return Cells(np.arange(len(column), dtype=np.int32), column.to_pylist())
    parts = [
        Cells(np.from_dlpack(chunk.indices).view(np.int32), chunk.dictionary.to_pylist())
        for chunk in column.chunks
    ]
    return Cells.stacked(parts)


@dataclass(frozen=True)
class _Body:
    """The lines below the header."""

    name: str
    text: bytes
    first_line: int
    separator: str
    width: int
    note: Note

    def load(self, wanted: list[int]) -> Loaded:
        """Arrow reads rows of one width, so those of each other width are read after the rest."""
        text, lines = self._checked()
        columns, others = self._parse(text, self.width, wanted, self._distinct(wanted))
        if not others:
            return Loaded(lines, columns, {})
        rows = [np.delete(np.arange(len(lines)), [row for same in others.values() for row in same])]
        parts, short = [columns], []
        faults: dict[int, str] = {}
        for width, same in others.items():
            rows.append(np.array(list(same)))
            own, beyond = lines[rows[-1]], list(range(self.width, width))
            again = "".join(f"{row}{self.separator * (self.width - width)}\n" for row in same.values())
            columns = self._parse(again.encode(), max(width, self.width), wanted + beyond, set())[0]
            parts.append(columns[: len(wanted)])
            filled = own[np.any([c.map(str.strip, bool) for c in columns[-len(beyond) :]], axis=0)].tolist()
            if beyond:
                fix = f"put double quotes around a value that holds {self.separator!r}"
                faults |= dict.fromkeys(filled, f"{width} cells, but the header has {self.width}; {fix}")
            else:
                short += filled
        if short:
            self.note(
                f"{self.name}: {counted(len(short), 'row')} shorter than the header, "
                f"read with the last cells empty ({listed('line', sorted(short))})"
            )
        order = np.argsort(np.concatenate(rows))
        return Loaded(lines, [Cells.stacked(part).take(order) for part in zip(*parts, strict=True)], faults)

    def _checked(self) -> tuple[bytes, Lines]:
        """The text with no space before an opening quote, and the line on which each row starts.

        Arrow counts no lines, and lets a quote that is left open take the rows after it into one cell.
        """
        text = self.text if self.text.endswith(b"\n") or not self.text else self.text + b"\n"
        height = _line_ends(text)
        source.check_limit(self.name, height, source.ROWS, "lines")
        ends = self.separator.encode() + b"\r\n"
        ordinary = re.compile(rb'(?:[^"]++|(?<![^%b])"(?:[^"\r\n]++|"")*+"(?=[%b]))*+' % (ends, ends))
        closed = re.compile(rb'"(?:[^"]++|"")*+"(?= *[%b])' % ends)
        starts_a_row, pieces, done, line = np.ones(height, bool), [], 0, 0
        at = text.find(b'"')
        while at >= 0 and (at := ordinary.match(text, at).end()) < len(text):  # type: ignore[union-attr]
            start = at
            while start and text[start - 1] == ord(" "):
                start -= 1
            if start and text[start - 1] not in ends:  # inside a cell, it is only a character
                at += 1
                continue
            line += _line_ends(text[done:start])
            if not (cell := closed.match(text, at)):
                raise InputError(
                    f"{self.name}, line {self.first_line + line}: a double quote is left open or misplaced"
                )
            wrapped = _line_ends(cell[0])
            starts_a_row[line + 1 : line + 1 + wrapped] = False
            pieces += [text[done:start], cell[0]]
            line, done, at = line + wrapped, cell.end(), cell.end()
        return b"".join([*pieces, text[done:]]), self.first_line + np.flatnonzero(starts_a_row)

    def _distinct(self, wanted: list[int]) -> set[int]:
        """Looking for repeats is wasted on a column, such as ids, that starts with none."""
        top = [
            line.split(self.separator.encode())
            for line in self.text[:_HEAD_LENGTH].splitlines()[:_TRIED_ROWS]
        ]
        return {at for at in wanted if len({tuple(row[at : at + 1]) for row in top}) == _TRIED_ROWS}

    def _parse(
        self, text: bytes, width: int, wanted: list[int], distinct: set[int]
    ) -> tuple[list[Cells], dict[int, dict[int, str]]]:
        """The columns of the rows of this width, and the text of the others by width and row."""
        import pyarrow as pa
        from pyarrow import csv as arrow_csv

        source.check_limit(self.name, width, source.COLUMNS, "columns")
        others: dict[int, dict[int, str]] = {}
        if not text:
            return [Cells.of([]) for _ in wanted], others

        def set_aside(row: Any) -> str:
            others.setdefault(row.actual_columns, {})[row.number - 1] = row.text
            return "skip"

        types = {
            str(at): pa.string() if at in distinct else pa.dictionary(pa.int32(), pa.string())
            for at in wanted
        }
        # Short of memory, Arrow's parser aborts the process. Asking for its share first raises MemoryError.
        np.empty(_PARSER_BYTES * len(text) + _PARSER_THREAD_BYTES, np.uint8)
        table = arrow_csv.read_csv(
            pa.BufferReader(text),
            arrow_csv.ReadOptions(
                use_threads=False, block_size=len(text) + 1, column_names=list(map(str, range(width)))
            ),
            arrow_csv.ParseOptions(
                delimiter=self.separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            arrow_csv.ConvertOptions(check_utf8=False, include_columns=list(types), column_types=types),
            memory_pool=pa.system_memory_pool(),
        )
        return list(map(_cells, table.columns)), others
