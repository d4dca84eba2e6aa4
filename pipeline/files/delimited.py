"""CSV and TSV. The header is the line near the top that names the most known columns."""

import csv
import io
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice
from typing import Any

import numpy as np

from ladderline.pipeline.files import source
from ladderline.pipeline.files.grid import Cells, Lines, Note, Sheet, counted, listed
from ladderline.schemas.errors import InputError

HeaderScore = Callable[[Sequence[str]], int]

HEADER_WITHIN = 100  # rows from the top
_SEPARATORS = "\t;,|"  # in order of preference: a comma may well be inside a title, and a tab never is
_SNIFFED_LENGTH = 1_000  # the sniffer's time grows with the square of a line's length
_HEAD_LENGTH = 2**18
_ARROW_FROM_LENGTH = 2**20  # below this, importing Arrow takes longer than it saves
_BATCH = 1_024
_SURE_SCORE = 3  # known columns; after such a line, only the next few are tried
_HEADER_HEIGHT = 3


def _separator(line: str) -> str:
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    try:
        return sniffer.sniff(line[:_SNIFFED_LENGTH].replace("'", ""), _SEPARATORS).delimiter
    except csv.Error:
        return ","


def _lines(text: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(text), "utf-8", newline="")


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
    head = text[:_HEAD_LENGTH].splitlines(keepends=True)[: 2 * HEADER_WITHIN]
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
    body = _Body(name, text[sum(map(len, head[:below])) :], below + 1, separator, len(header), note)
    return Sheet(name, "line", header, body.load, guarded=True)


def _cells(column: Any) -> Cells:
    """An Arrow column, without `to_numpy` and `compute`, which are slow to import."""
    if column.type == "string":
        return Cells(np.arange(len(column), dtype=np.int32), column.to_pylist())
    whole = column.chunk(0)
    return Cells(np.from_dlpack(whole.indices).astype(np.int32), whole.dictionary.to_pylist())


@dataclass(frozen=True)
class _Body:
    """The lines below the header."""

    name: str
    text: bytes
    first_line: int
    separator: str
    width: int
    note: Note

    def load(self, wanted: list[int]) -> tuple[Lines, list[Cells]]:
        height = self.text.count(b"\n") + (not self.text.endswith((b"\r", b"\n")))
        if b"\r" in self.text:
            height += self.text.count(b"\r") - self.text.count(b"\r\n")
        source.check_limit(self.name, height, source.ROWS, "lines")
        quick = self._load_regular(wanted, height) if len(self.text) >= _ARROW_FROM_LENGTH else None
        return quick or self._load_any(wanted)

    def _load_regular(self, wanted: list[int], height: int) -> tuple[Lines, list[Cells]] | None:
        """Arrow is several times as quick, for a file in which every line is one whole row."""
        import pyarrow as pa
        from pyarrow import csv as arrow_csv

        text = self.text if self.text.endswith(b"\n") else self.text + b"\n"
        # Arrow would forgive a quote left open, and keep the quotes of a cell that starts with a space.
        if b'"' in text and (text.count(b'"') % 2 or b' "' in text):
            return None
        # Looking for repeats is wasted on a column, such as ids, that starts with none.
        top = [line.split(self.separator.encode()) for line in text[:_HEAD_LENGTH].splitlines()]
        distinct = {at for at in wanted if len({tuple(row[at : at + 1]) for row in top[:_BATCH]}) == _BATCH}
        coded = pa.dictionary(pa.int32(), pa.string())
        types = {str(at): pa.string() if at in distinct else coded for at in wanted}
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(text),
                arrow_csv.ReadOptions(
                    use_threads=False,
                    block_size=len(text) + 1,
                    column_names=list(map(str, range(self.width))),
                ),
                arrow_csv.ParseOptions(
                    delimiter=self.separator, newlines_in_values=True, ignore_empty_lines=False
                ),
                arrow_csv.ConvertOptions(
                    check_utf8=False,
                    include_columns=list(types),
                    column_types=types,
                ),
                memory_pool=pa.system_memory_pool(),
            )
        except pa.ArrowInvalid:
            return None
        if table.num_rows != height or table.column(0).num_chunks > 1:
            return None
        return self.first_line + np.arange(height), list(map(_cells, table.columns))

    def _rows(self, lines: list[int]) -> Iterator[list[str]]:
        """Rows as wide as the header, leaving in `lines` where each began."""
        # Unless strict, a quote left open would take the rows after it into one cell.
        reader = csv.reader(_lines(self.text), delimiter=self.separator, skipinitialspace=True, strict=True)
        line, short = self.first_line, []
        try:
            for row in reader:
                if len(row) > self.width and "".join(row[self.width :]).strip():
                    raise InputError(
                        f"{self.name}, line {line}: {len(row)} cells, but the header has {self.width}; "
                        f"put double quotes around a value that holds {self.separator!r}"
                    )
                if len(row) >= self.width or "".join(row).strip():
                    if len(row) < self.width:
                        short.append(line)
                    lines.append(line)
                    yield row
                line = self.first_line + reader.line_num
        except csv.Error as error:
            raise InputError(
                f"{self.name}, line {line}: a double quote is left open or misplaced, "
                f"or a cell is too long ({error})"
            ) from None
        if short:
            self.note(
                f"{self.name}: {counted(len(short), 'row')} shorter than the header, "
                f"read with the last cells empty ({listed('line', short)})"
            )

    def _load_any(self, wanted: list[int]) -> tuple[Lines, list[Cells]]:
        lines: list[int] = []
        seen: list[dict[str, int]] = [defaultdict(count().__next__) for _ in wanted]
        codes: list[list[int]] = [[] for _ in wanted]
        rows = self._rows(lines)
        while batch := list(islice(rows, _BATCH)):
            for at, known, column in zip(wanted, seen, codes, strict=True):
                column += [known[row[at] if at < len(row) else ""] for row in batch]
        cells = [Cells(np.array(c, np.int32), list(known)) for c, known in zip(codes, seen, strict=True)]
        return np.array(lines, np.int64), cells
