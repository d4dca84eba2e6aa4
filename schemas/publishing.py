"""Fields that `publish` adds to its events, so that the log knows which file each match came from.

They change no rating. Like any unknown field, one that is malformed is ignored.
"""

from typing import Annotated

from msgspec import Meta, Struct

from ladderline.schemas.events import Correct, Match, Void

_Number = Annotated[int, Meta(ge=0, lt=2**53)]  # exact in any JSON reader
VOIDED = 0  # the version of a row that has left its file


class Source(Struct, frozen=True, array_like=True, gc=False):
    """One file, through all its edits."""

    series: _Number  # tells it from other files of the same name
    name: _Number  # a digest of its name; 0 for standard input
    files: _Number  # more than 1 if several were published as one


class FileMatch(Match, kw_only=True, tag="match"):
    from_file: Source


class FileCorrect(Correct, kw_only=True, tag="correct"):
    file_versions: list[_Number]  # for each match, a digest of the row that now stands for it


class FileVoid(Void, kw_only=True, tag="void"):
    file_versions: list[_Number]


class Marked(Struct, gc=False):
    """Those fields alone."""

    from_file: Source | None = None
    file_versions: list[_Number] = []
