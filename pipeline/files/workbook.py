"""xlsx workbooks. Of the sheets that can be read, the one that names the most known columns is."""

import io
import re
import zipfile
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ladderline.pipeline.files import grid, source
from ladderline.pipeline.files.grid import Cells, Loaded, Sheet, all_quoted, as_text, counted, fold, quoted
from ladderline.pipeline.files.refusals import Note, Refusal, Way
from ladderline.schemas.errors import InputError

_FAR_CELL = re.compile(rb' r="([A-Z]{2,3})\d+"[^<>]{0,100}[^/]>')  # past column Z, and not empty
_ROW = re.compile(rb'row r="(\d{1,10})"')
_ERROR_CELL = b' t="e"'
# With a date's format, a number this far below zero brings the library down.
_FAR_BELOW_ZERO = re.compile(rb"<v>-(?:\d{12}|[\d.]{1,30}[eE]\+?0*(?:1[1-9]|[2-9]\d|\d{3}))")
_FORMATTED_CELL = re.compile(rb' r="(\w+)"[^<>]* s="[1-9]')
_EXTREME = "holds a number too large for its format; clear the cell or its format"
_DIGITS_KEPT = 15
_FAILURES = (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


def _check_cells(name: str, xml: bytes) -> None:
    """Of a sheet, before the library lays out its whole rectangle in memory."""
    letters = max(_FAR_CELL.findall(xml), key=lambda own: (len(own), own), default=b"Z")
    width = sum(26**place * (letter - 64) for place, letter in enumerate(reversed(letters)))
    height = max(map(int, _ROW.findall(xml)), default=0)
    if width * height > source.SHEET_CELLS:
        raise InputError(
            f"{name}: a sheet spans {height:,} rows by {width:,} columns, and the limit is "
            f"{source.SHEET_CELLS:,} cells; delete stray cells far from the table"
        )
    for found in _FAR_BELOW_ZERO.finditer(xml):
        if cell := _FORMATTED_CELL.search(xml, xml.rfind(b"<c ", 0, found.start()), found.start()):
            raise InputError(f"{name}: cell {cell[1].decode()} {_EXTREME}")


def _inspect(name: str, archive: zipfile.ZipFile, note: Note) -> None:
    parts, errors = archive.infolist(), 0
    if not any(part.filename.startswith("xl/") for part in parts):
        raise InputError(f"{name}: a zip archive, but no xlsx workbook; unpack it, or save it as xlsx or CSV")
    source.check_limit(name, sum(p.file_size for p in parts), source.FILE_BYTES, "bytes once decompressed")
    for part in parts:
        xml = archive.read(part)  # fails if the part is not of the size that it declares
        if part.filename.startswith("xl/worksheets/"):
            _check_cells(name, xml)
            errors += xml.count(_ERROR_CELL)
    if errors:
        note(f"{name}: the workbook has {counted(errors, 'cell')} with an error such as #N/A, read as empty")


def _text(value: object) -> str:
    """A spreadsheet turns every digit after the fifteenth into 0."""
    rounded = isinstance(value, float) and abs(value) >= 10**_DIGITS_KEPT and value % 10 == 0
    return f"{value:.16e}" if rounded else as_text(value)


def _sheet(name: str, tab: CalamineSheet, tabs: list[str], score: grid.HeaderScore) -> tuple[Sheet, int]:
    """A sheet, and the number of its header's row if anything is above that."""

    def rows(most: int | None) -> list[Any]:
        try:
            return tab.to_python(skip_empty_area=False, nrows=most)
        except OverflowError:
            raise InputError(f"{name}: a cell {_EXTREME}") from None

    def load(columns: list[int]) -> Loaded:
        body = rows(None)[first:]
        cells = [Cells.of(_text(row[at]) for row in body) for at in columns]
        return Loaded(first + 1 + np.arange(len(body)), cells, {})

    head = [list(map(_text, row)) for row in rows(grid.HEADER_WITHIN + grid.SAMPLED_ROWS)] or [[]]
    first, titles = 1 - grid.find_header(head, score)[2], sorted(tabs, key=tab.name.__ne__)
    sheet = Sheet(name, "row", head[first - 1], load, grid.top_of(head[first:]), ",", titles)
    return sheet, first * any(map(any, head[: first - 1]))


def open_workbook(
    name: str,
    raw: bytes,
    wanted: str | None,
    score: grid.HeaderScore,
    fits: Callable[[Sheet], bool],
    note: Note,
) -> Sheet:
    try:
        _inspect(name, zipfile.ZipFile(io.BytesIO(raw)), note)
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        listed = [tab for tab in book.sheets_metadata if tab.typ == SheetTypeEnum.WorkSheet]
        tabs = [tab.name for tab in listed]
        shown = [tab.name for tab in listed if tab.visible == SheetVisibleEnum.Visible] or tabs
        named = shown if wanted is None else [title for title in tabs if fold(title) == fold(wanted)]
        sheets = [_sheet(name, book.get_sheet_by_name(title), tabs, score) for title in named]
    except InputError:
        raise
    except _FAILURES as error:
        raise InputError(f"{name}: not a workbook that can be read ({error})") from None
    if not sheets:
        raise InputError(f"{name}: no sheet {quoted(wanted or '')}; it has {all_quoted(tabs)}")
    fitting = [len(sheets) > 1 and fits(s) for s, _ in sheets]
    ranks = [
        (fit, fit and any(map(s.sample, range(len(s.header)))), score(s.header), any(s.header))
        for fit, (s, _) in zip(fitting, sheets, strict=True)
    ]
    best = [title for title, rank in zip(named, ranks, strict=True) if rank == max(ranks)]
    if len(best) > 1 and max(ranks)[0]:
        raise Refusal(f"{name}: the sheets {all_quoted(best)} all fit", *(Way(sheet=title) for title in best))
    sheet, titled = sheets[named.index(best[0])]
    if wanted is None and len(tabs) > 1:
        note(f"{name}: read the sheet {quoted(best[0])}, not {all_quoted(sheet.tabs[1:])} (see --sheet)")
    if titled:
        note(f"{name}: the header is row {titled}; what is above it is not read")
    return sheet
