"""A file's bytes and text, within the limits of what is read."""

import codecs
import gzip
import io
import json
import os
import sys
import zlib
from contextlib import nullcontext
from typing import BinaryIO, cast

from ladderline.pipeline.files.refusals import Refusal, Way
from ladderline.schemas.errors import InputError

Path = str | os.PathLike[str]

FILE_BYTES = 2**30  # as stored, and again once decompressed
GZIP_RATIO = 200  # real histories shrink about tenfold
GZIP_ANY_RATIO_BYTES = 2**26
ROWS = 20_000_000  # a file
COLUMNS = 16_384  # a spreadsheet's own limit
SHEET_CELLS = 100_000_000  # the rectangle that a sheet's cells span

_GZIP = b"\x1f\x8b"
_PIECE = 2**18
_LEGACY = {"cp1252": "Western", "cp1251": "Cyrillic", "cp949": "Korean", "cp932": "Japanese"}


def name_of(path: Path) -> str:
    return "standard input" if path == "-" else os.fspath(path)


def check_limit(name: str, amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise InputError(
            f"{name}: more than {limit:,} {unit}, the limit for this file; split it into several"
        )


def _drain(stream: BinaryIO, name: str, limit: int, unit: str) -> bytes:
    content = io.BytesIO()
    while content.write(stream.read(_PIECE)):
        check_limit(name, content.tell(), limit, unit)
    return content.getvalue()


def read_bytes(path: Path) -> bytes:
    """The content, unzipped if it is gzip. `-` is standard input."""
    name = name_of(path)
    try:
        if path != "-":
            check_limit(name, os.stat(path).st_size, FILE_BYTES, "bytes")
        with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as stream:
            raw = _drain(stream, name, FILE_BYTES, "bytes")
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}") from None
    if not raw.startswith(_GZIP):
        return raw
    limit = min(FILE_BYTES, max(GZIP_ANY_RATIO_BYTES, GZIP_RATIO * len(raw)))
    try:
        with gzip.open(io.BytesIO(raw)) as unzipped:
            return _drain(cast(BinaryIO, unzipped), name, limit, "bytes once decompressed")
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{name}: the gzip data is damaged or cut short ({error})") from None


def as_utf8(raw: bytes, name: str, encoding: str | None) -> bytes:
    """Unicode text is told apart by its first bytes.

    Legacy encodings are not guessed: a wrong guess would rename players, and a name is their id.
    """
    codec = encoding or json.detect_encoding(raw)
    try:
        text = raw.decode(codec)
        return raw.removeprefix(codecs.BOM_UTF8) if codec == "utf-8" else text.removeprefix("\ufeff").encode()
    except LookupError:
        raise InputError(
            f'--encoding "{encoding}" is not known; try cp1252, cp1251, cp949 or utf-16'
        ) from None
    except UnicodeError as error:
        line = raw.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise Refusal(
            f"{name}, line {line}: not {encoding or 'UTF-8'} text. Save it as UTF-8, or name its encoding",
            *(Way(f"for {script} text", encoding=legacy) for legacy, script in _LEGACY.items()),
            advice="--encoding takes any that Python knows",
        ) from None
