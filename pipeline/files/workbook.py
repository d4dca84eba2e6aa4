"""xlsx workbooks. The sheet is the one that names the most known columns."""

import io
import re
import zipfile
import zlib
from dataclasses import dataclass

import numpy as np
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ladderline.pipeline.files import source
from ladderline.pipeline.files.delimited import HEADER_WITHIN, HeaderScore
from ladderline.pipeline.files.grid import (
    SAMPLED_ROWS,
    Cells,
    Loaded,
    Note,
    Sheet,
    as_text,
    counted,
    fold,
    quoted,
)
from ladderline.schemas.errors import InputError

_FAR_CELL = re.compile(rb' r="([A-Z]{2,3})\d+"[^<>]{0,100}[^/]>')  # past column Z, and not empty
_ROW = re.compile(rb'row r="(\d{1,10})"')
_ERROR_CELL = b' t="e"'
# With a date's format, a number this far below zero brings the library down.
_FAR_BELOW_ZERO = re.compile(rb"<v>-(?:\d{12}|[\d.]{1,30}[eE]\+?0*(?:1[1-9]|[2-9]\d|\d{3}))")
_FORMATTED_CELL = re.compile(rb' r="(\w+)"[^<>]* s="[1-9]')
_EXTREME = "holds a number too large for its format; clear the cell or its format"
_DIGITS_KEPT = 15


def _column_number(letters: bytes) -> int:
    return sum(26**place * (letter - 64) for place, letter in enumerate(reversed(letters)))


def _inspect(name: str, raw: bytes, note: Note) -> None:
    """Checks the limits first, since the library lays out a sheet's whole rectangle in memory."""
    with zipfile.ZipFile(io.BytesIO(raw)) as archive:
        parts = archive.infolist()
        if not any(part.filename.startswith("xl/") for part in parts):
            raise InputError(
                f"{name}: a zip archive, but no xlsx workbook; unpack it, or save it as xlsx or CSV"
            )
        source.check_limit(
            name, sum(p.file_size for p in parts), source.FILE_BYTES, "bytes once decompressed"
        )
        errors = 0
        for part in parts:
            xml = archive.read(part)  # fails if the part is not of the size that it declares
            if part.filename.startswith("xl/worksheets/"):
                width = max(map(_column_number, set(_FAR_CELL.findall(xml))), default=26)
                height = max(map(int, _ROW.findall(xml)), default=0)
                if width * height > source.SHEET_CELLS:
                    raise InputError(
                        f"{name}: a sheet spans {height:,} rows by {width:,} columns, and the limit is "
                        f"{source.SHEET_CELLS:,} cells; delete stray cells far from the table"
                    )
                for found in _FAR_BELOW_ZERO.finditer(xml):
                    if cell := _FORMATTED_CELL.search(
                        xml, xml.rfind(b"<c ", 0, found.start()), found.start()
                    ):
                        raise InputError(f"{name}: cell {cell[1].decode()} {_EXTREME}")
                errors += xml.count(_ERROR_CELL)
    if errors:
        note(f"{name}: the workbook has {counted(errors, 'cell')} with an error such as #N/A, read as empty")


def _text(value: object) -> str:
    """A spreadsheet turns every digit after the fifteenth into 0."""
    rounded = isinstance(value, float) and abs(value) >= 10**_DIGITS_KEPT and value % 10 == 0
    return f"{value:.16e}" if rounded else as_text(value)


@dataclass(frozen=True)
class _Candidate:
    title: str
    score: int
    header_row: int  # from 0
    header: list[str]


def _candidate(sheet: CalamineSheet, score: HeaderScore) -> _Candidate:
    top = [list(map(as_text, row)) for row in sheet.to_python(skip_empty_area=False, nrows=HEADER_WITHIN)]
    ranks = [(score(row), min(sum(map(bool, row)), 2)) for row in top]
    if not ranks:
        return _Candidate(sheet.name, 0, 0, [])
    at = ranks.index(max(ranks))
    return _Candidate(sheet.name, ranks[at][0], at, top[at])


def _choose(
    name: str, book: CalamineWorkbook, wanted: str | None, score: HeaderScore, note: Note
) -> _Candidate:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    titles = [sheet.name for sheet in sheets]
    shown = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible] or titles
    named = shown if wanted is None else [title for title in titles if fold(title) == fold(wanted)]
    if wanted is None and (hidden := [title for title in titles if title not in shown]):
        note(f"{name}: passed over the hidden {', '.join(map(quoted, hidden))} (see --sheet)")
    if not named:
        raise InputError(f"{name}: no sheet {quoted(wanted or '')}; it has {', '.join(map(quoted, titles))}")
    candidates = [_candidate(book.get_sheet_by_name(title), score) for title in named]
    best = max(candidates, key=lambda candidate: (candidate.score, bool(candidate.header)))
    rivals = [candidate.title for candidate in candidates if candidate.score == best.score]
    if len(rivals) > 1 and best.score > 1:
        raise InputError(f"{name}: the sheets {', '.join(map(quoted, rivals))} all fit; choose with --sheet")
    if others := [candidate.title for candidate in candidates if candidate is not best and candidate.header]:
        note(
            f"{name}: read the sheet {quoted(best.title)}, not {', '.join(map(quoted, others))} (see --sheet)"
        )
    return best


def open_workbook(name: str, raw: bytes, wanted: str | None, score: HeaderScore, note: Note) -> Sheet:
    try:
        _inspect(name, raw, note)
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        chosen = _choose(name, book, wanted, score, note)
        rows = book.get_sheet_by_name(chosen.title).to_python(skip_empty_area=False)
    except InputError:
        raise
    except OverflowError:
        raise InputError(f"{name}: a cell {_EXTREME}") from None
    except (
        CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OSError,
        RuntimeError,
        ValueError,
    ) as error:
        raise InputError(f"{name}: not a workbook that can be read ({error})") from None
    first = chosen.header_row + 1
    if any(map(any, rows[: chosen.header_row])):
        note(f"{name}: the header is row {first}; what is above it is not read")
    body = rows[first:]

    def load(columns: list[int]) -> Loaded:
        cells = [Cells.of(_text(row[at]) for row in body) for at in columns]
        return Loaded(first + 1 + np.arange(len(body)), cells, {})

    return Sheet(
        name,
        "row",
        chosen.header,
        load,
        lambda at: [_text(row[at]) for row in body[:SAMPLED_ROWS]],
        guarded=True,
    )
