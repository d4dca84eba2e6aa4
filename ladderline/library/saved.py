"""A ladder in one file: a zip of a JSON head, and of each table's rows as the stored format lays them out."""

import os
import secrets
import shutil
import zipfile
import zlib
from pathlib import Path

import msgspec
import numpy as np

from ladderline.pipeline.ladder.documents import ENGINE, Notes, Progress
from ladderline.pipeline.ladder.formats import FORMAT, LAYOUTS, converted
from ladderline.pipeline.ladder.ladder import TABLES, Ladder
from ladderline.schemas.errors import InputError

_HEAD = "ladder.json"


class _Version(msgspec.Struct):
    format: int
    engine: int


class _Head(_Version):
    name: str
    notes: Notes
    progress: Progress
    ids: list[str]
    names: list[str]


def write_ladder(ladder: Ladder, path: str | os.PathLike[str]) -> None:
    head = _Head(
        FORMAT, ENGINE, ladder.name, ladder.notes, ladder.progress, ladder.roster.ids, ladder.roster.names
    )
    target = Path(os.path.realpath(path))  # a link stays a link
    draft = target.parent / f".{secrets.token_hex(8)}.ladder"
    try:
        try:
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                    archive.writestr(_HEAD, msgspec.json.encode(head))
                    for name, table in ladder.tables().items():
                        archive.writestr(name, table.rows.tobytes())
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {os.fspath(path)}: {error.strerror}") from None


def read_ladder(path: str | os.PathLike[str]) -> Ladder:
    shown = os.fspath(path)
    try:
        with zipfile.ZipFile(path) as archive:
            raw = archive.read(_HEAD)
            version = msgspec.json.decode(raw, type=_Version)
            if version.format > FORMAT or version.engine > ENGINE:
                raise InputError(f"{shown} was saved by a newer Ladderline; upgrade this one")
            head = msgspec.json.decode(raw, type=_Head)
            tables = {name: np.zeros(0, layout) for name, layout in TABLES.items()}
            for name, layout in LAYOUTS[head.format].items():
                rows = np.frombuffer(bytearray(archive.read(name)), layout)
                tables[name] = converted(name, rows, np.arange(len(rows)), head.format)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read {shown}: {error.strerror or error}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError):
        raise InputError(
            f"{shown} is damaged, or is not from `save`; `rate` reads a file of matches"
        ) from None
    return Ladder(head.name, head.notes, head.progress, tables, head.ids, head.names)
