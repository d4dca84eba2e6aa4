"""Results to stdout or a named file, and remarks to stderr. Users' text stays text in each."""

import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import click

from ladderline.pipeline.files import tables
from ladderline.pipeline.files.tables import Column as Column
from ladderline.pipeline.files.tables import Row
from ladderline.pipeline.files.tables import safe_text as safe_text
from ladderline.schemas.errors import InputError


def note(message: str) -> None:
    """One line on stderr."""
    click.echo(safe_text(message), err=True)


def write(chunks: Iterable[str | bytes]) -> None:
    """Writes to stdout as given, in UTF-8 whatever the locale.

    When the reader has gone, as `head` does, the command ends quietly with status 0.
    """
    try:
        sys.stdout.flush()
        for chunk in chunks:
            sys.stdout.buffer.write(chunk.encode(errors="replace") if isinstance(chunk, str) else chunk)
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        abandon_stdout()
        raise SystemExit(0) from None
    except OSError as error:
        error.filename = error.filename or "the output, which is incomplete"
        raise


def abandon_stdout() -> None:
    """Python flushes stdout once more as it exits, and would complain of a write that has already failed."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def print_lines(*lines: str) -> None:
    """Prose, which may hold users' text."""
    write(f"{safe_text(line)}\n" for line in lines)


def print_rows(
    rows: Iterable[Row], output: str, columns: Sequence[Column | str] = (), *, empty: str = "Nothing to show."
) -> None:
    """Prints structs or dicts as `table`, `json` or `csv`.

    `columns` chooses and rounds what the table shows, and is the CSV header when there is no row.
    """
    listed = list(rows)
    if output == "json":
        write([tables.json_rows(listed)])
    elif output == "csv":
        _write_csv(tables.csv_rows(listed, [c if isinstance(c, str) else c.key for c in columns]))
    elif listed:
        header, *body = tables.table_rows(listed, columns)
        if sys.stdout.isatty() and not os.environ.get("NO_COLOR"):
            header = click.style(header, bold=True)
        write(["\n".join([header, *body, ""])])
    else:
        print_lines(empty)


def print_csv(header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Prints rows of values as they come, for more than fit in memory."""
    _write_csv(tables.csv_lines(header, rows))


def _write_csv(chunks: Iterable[str]) -> None:
    # A file gets the exact text, so that it can be read back. A screen gets what is safe to show.
    if sys.stdout.isatty():
        chunks = ("\n".join(map(safe_text, chunk.split("\n"))) for chunk in chunks)
    write(chunks)


def print_json(result: object) -> None:
    write([tables.json_result(result)])


def print_result(result: object, output: str, *lines: str) -> None:
    """Prints the result as `json`, or else the lines that say it."""
    if output == "json":
        print_json(result)
    else:
        print_lines(*lines)


def check_destination(option: str, path: Path, inputs: Iterable[str]) -> None:
    """Call it before the work, so that none is wasted."""
    if str(path) == "-":
        raise InputError(f"{option}: the report goes to stdout, so name a file")
    if not path.parent.is_dir():
        raise InputError(f"{option}: there is no folder {path.parent}")
    if path.exists() and any(Path(read).exists() and path.samefile(read) for read in inputs):
        raise InputError(f"{option}: {path} is the history itself; name another file")


def write_csv(option: str, path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    try:
        with path.open("w", encoding="utf-8", newline="") as file:
            file.writelines(tables.csv_lines(header, rows))
    except OSError as error:
        raise InputError(f"{option}: cannot write {path}: {error.strerror}") from error
