"""CSV and TSV. The header is the line near the top that names the most known columns."""

import csv
import functools
import io
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import count, islice

import numpy as np

from pipeline.files import source
from pipeline.files.grid import Cells, Lines, Note, Sheet, counted, listed
from schemas.errors import InputError

HeaderScore = Callable[[Sequence[str]], int]

HEADER_WITHIN = 100  # rows from the top
_SEPARATORS = "\t;,|"  # in order of preference: a comma may well be inside a title, and a tab never is
_SNIFFED_LENGTH = 1_000  # the sniffer's time grows with the square of a line's length
_HEAD_LENGTH = 2**20
_ARROW_FROM_LENGTH = 2**20  # below this, importing Arrow takes longer than it saves
_BATCH = 1_024
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n|$)")


def _separator(line: str) -> str:
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    try:
        return sniffer.sniff(line[:_SNIFFED_LENGTH].replace("'", ""), _SEPARATORS).delimiter
    except csv.Error:
        return ","


def _lines(text: str) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")


def open_delimited(name: str, text: str, score: HeaderScore, note: Note) -> Sheet:
    head = text[:_HEAD_LENGTH]
    candidates = []
    for number, line in enumerate(islice(_LINE.finditer(head), HEADER_WITHIN), 1):
        separator = _separator(line[0].rstrip("\r\n"))
        # A quoted title may run over several lines.
        reader = csv.reader(_lines(head[line.start() :]), delimiter=separator, skipinitialspace=True)
        try:
            header = next(reader, [])
        except csv.Error:
            header = []
        rank = (score(header[: source.COLUMNS]), min(len(header), 2), -number)
        candidates.append((rank, number, line.start(), reader.line_num, separator, header))
    _, number, start, height, separator, header = max(candidates)
    source.check_limit(name, len(header), source.COLUMNS, "columns")
    if head[:start].strip(f'{_SEPARATORS} "\r\n'):
        note(f"{name}: the header is line {number}; what is above it is not read")
    body_start = list(islice(_LINE.finditer(text, start), max(height, 1)))[-1].end()
    body = _Body(name, text[body_start:], number + height, separator, len(header), note)
    return Sheet(name, "line", header, body.load, guarded=True)


class _Body:
    """The lines below the header."""

    def __init__(self, name: str, text: str, first_line: int, separator: str, width: int, note: Note) -> None:
        self.name, self.text, self.first_line = name, text, first_line
        self.separator, self.width, self.note = separator, width, note

    @functools.cached_property
    def height(self) -> int:
        ends = self.text.count("\n")
        if "\r" in self.text:
            ends += self.text.count("\r") - self.text.count("\r\n")
        return ends + (not self.text.endswith(("\r", "\n")))

    def load(self, wanted: list[int]) -> tuple[Lines, list[Cells]]:
        source.check_limit(self.name, self.height, source.ROWS, "lines")
        quick = self._load_regular(wanted) if len(self.text) >= _ARROW_FROM_LENGTH else None
        return quick or self._load_any(wanted)

    def _load_regular(self, wanted: list[int]) -> tuple[Lines, list[Cells]] | None:
        """Arrow is three times as quick, for a file in which every line is one whole row."""
        import pyarrow as pa
        from pyarrow import csv as arrow_csv

        if '"' in self.text and ' "' in self.text.replace(f' "{self.separator}', ""):
            return None  # Arrow would keep the quotes of a cell that starts with a space
        names = [str(at) for at in wanted]
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(self.text.encode()),
                arrow_csv.ReadOptions(
                    use_threads=False,
                    block_size=source.FILE_BYTES,
                    column_names=list(map(str, range(self.width))),
                ),
                arrow_csv.ParseOptions(
                    delimiter=self.separator, newlines_in_values=True, ignore_empty_lines=False
                ),
                arrow_csv.ConvertOptions(
                    check_utf8=False,
                    include_columns=names,
                    column_types=dict.fromkeys(names, pa.dictionary(pa.int32(), pa.string())),
                ),
                memory_pool=pa.system_memory_pool(),
            )
        except pa.ArrowInvalid:
            return None
        if table.num_rows != self.height:
            return None
        columns = [column.combine_chunks() for column in table.columns]
        cells = [Cells(np.from_dlpack(c.indices), c.dictionary.to_pylist()) for c in columns]
        return self.first_line + np.arange(self.height), cells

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
