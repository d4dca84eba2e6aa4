"""A CSV file that an option names, beside what a command prints."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from ladderline.schemas.errors import InputError


def check_destination(option: str, path: Path, inputs: Iterable[str]) -> None:
    """Call it before the work, so that none is wasted."""
    if str(path) == "-":
        raise InputError(f"{option}: the report goes to stdout, so name a file")
    if not path.parent.is_dir():
        raise InputError(f"{option}: there is no folder {path.parent}")
    if path.exists() and any(Path(read).exists() and path.samefile(read) for read in inputs):
        raise InputError(f"{option}: {path} is the history itself; name another file")


def write_csv(option: str, path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    from ladderline.pipeline.files.tables import csv_lines

    try:
        with path.open("w", encoding="utf-8", newline="") as file:
            file.writelines(csv_lines(header, rows))
    except OSError as error:
        raise InputError(f"{option}: cannot write {path}: {error.strerror}") from error
