"""FILE arguments and the options that say how to read them, for any command."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import click

from ladderline.cli.options import Function, with_parameters
from ladderline.cli.output import note
from ladderline.cli.progress import progress
from ladderline.pipeline.files.options import CHOICES, SYSTEMS, ReadOptions
from ladderline.schemas.errors import InputError

if TYPE_CHECKING:
    from ladderline.pipeline.files.histories import Reading
    from ladderline.pipeline.history import History
    from ladderline.schemas.events import SeededPlayer


@dataclass(frozen=True)
class Files:
    """The files that a command was given, not yet read. False if there are none."""

    paths: tuple[str, ...]
    options: ReadOptions

    def __bool__(self) -> bool:
        return bool(self.paths)

    def history(self) -> "History":
        """Reads the matches, and says on stderr how."""
        return self.reading().history

    def reading(self) -> "Reading":
        """The same, with what else the files said."""
        from ladderline.pipeline.client.histories import as_matches
        from ladderline.pipeline.files.histories import read_files

        return self._read(functools.partial(read_files, as_matches(self.paths)))  # type: ignore[no-any-return]

    def seeds(self) -> "list[SeededPlayer]":
        """Reads the ratings in the one file, and says on stderr how."""
        from ladderline.pipeline.files.seeds import read_seeds

        return self._read(functools.partial(read_seeds, self.paths[0]))  # type: ignore[no-any-return]

    def _read(self, reader: Function) -> Any:

        from ladderline.pipeline.files.refusals import BadRows

        # Held back so that a failure says nothing else.
        remarks: list[str] = []
        try:
            with progress("Reading"):
                found = reader(self.options, remarks.append)
        except BadRows as bad:
            if len(bad.lines) == 1:
                raise
            for line in bad.listing():
                note(line)
            raise InputError(bad.summary()) from None
        for remark in remarks:
            note(remark)
        return found


def _mapping(_context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    mapping: dict[str, str] = {}
    for pair in pairs:
        field, equals, header = map(str.strip, pair.partition("="))
        if not equals:
            raise click.BadParameter(f'"{pair}" is not FIELD=HEADER, such as played_at=When')
        if mapping.setdefault(field.lower(), header) != header:
            raise click.BadParameter(f"{field} is given twice")
    return mapping


_TABLE_OPTIONS = [
    click.option(
        "--column",
        "columns",
        multiple=True,
        callback=_mapping,
        metavar="FIELD=HEADER",
        help="Read a field from this column; #3 is the third. NAME= leaves out a field or a column. May be "
        "repeated. side_a=P1,P2 names the columns of team-mates.",
    ),
    click.option(
        "--sheet",
        metavar="NAME",
        help="The sheet of a workbook.  [default: the visible one whose header fits best]",
    ),
    click.option("--decimal", type=click.Choice(CHOICES["decimal"]), help="Settles numbers such as 1,250."),
    click.option(
        "--encoding",
        metavar="NAME",
        help="Of a text file, such as cp1252 or cp949.  [default: UTF-8, or UTF-16]",
    ),
    click.option(
        "--skip-bad-rows",
        is_flag=True,
        help="Go on without the rows that cannot be read, and the rest of their matches: up to a tenth of "
        "the matches, or 3 if that is at most half.",
    ),
]
_HISTORY_OPTIONS = [
    click.option(
        "--layout", type=click.Choice(CHOICES["layout"]), help="Settles a header that fits several."
    ),
    click.option(
        "--date-order", type=click.Choice(CHOICES["date_order"]), help="Settles dates such as 01/02/2026."
    ),
    click.option(
        "--time-zone", default="UTC", show_default=True, metavar="ZONE", help="Of times that name no zone."
    ),
    click.option("--from-ladder", metavar="NAME", help="Take this ladder's events from a file of several."),
    click.option(
        "--team-separator",
        metavar="TEXT",
        help='Between team-mates in one cell; "" keeps cells whole. By default, cells are split if pairs '
        "play pairs, or if the parts also play in other company.",
    ),
    click.option(
        "--mirrored",
        type=click.Choice(CHOICES["mirrored"]),
        help="For a file in which only some matches are told from both sides: merge each row with its "
        "mirror, or keep both as rematches.",
    ),
    click.option(
        "--unscored",
        type=click.Choice(CHOICES["unscored"]),
        help="For a match in which nobody won or scored, such as 0–0: a draw, or no result.",
    ),
    click.option("--keep-byes", is_flag=True, help="Rate BYE and the like as players."),
    click.option(
        "--best-score",
        type=click.Choice(CHOICES["best_score"]),
        help="Which score wins. Use low for places; low scores give no margin.  [default: high]",
    ),
]


def _with_files(parameters: list[Callable[[Function], Function]]) -> Callable[[Function], Function]:
    def decorate(command: Function) -> Function:
        @functools.wraps(command)
        def gather(*args: Any, paths: str | tuple[str, ...], **given: Any) -> Any:
            chosen = {
                field.name: given.pop(field.name) for field in fields(ReadOptions) if field.name in given
            }
            files = Files((paths,) if isinstance(paths, str) else paths, ReadOptions(**chosen))
            return command(*args, files=files, **given)

        return with_parameters(gather, parameters)

    return decorate


FILE = click.Path(allow_dash=True, readable=False)  # for completion; the reader reports what is wrong


def history_files(*, required: bool = True, metavar: str = "") -> Callable[[Function], Function]:
    """Adds FILE... and the reading options. The command gets them as `files: Files`."""
    metavar = metavar or ("FILE..." if required else "[FILE]...")
    paths = click.argument("paths", nargs=-1, required=required, type=FILE, metavar=metavar)
    return _with_files([paths, *_TABLE_OPTIONS, *_HISTORY_OPTIONS])


def seed_file() -> Callable[[Function], Function]:
    """Adds one FILE of ratings and its reading options. The command gets them as `files: Files`."""
    system = click.option(
        "--from",
        "from_system",
        type=click.Choice(SYSTEMS, case_sensitive=False),
        help="The system whose scale the ratings have.",
    )
    return _with_files(
        [click.argument("paths", type=FILE, metavar="(PLAYER | FILE)"), system, *_TABLE_OPTIONS]
    )
