"""`bracket`: seeds for a knockout, and each entrant's chance of winning it."""

from typing import TYPE_CHECKING

import click
from msgspec.structs import asdict

from ladderline.cli.options import list_format
from ladderline.cli.output import Column, print_rows
from ladderline.cli.viewing import Subject, best_of_option, side_called, subject_options, words_and_files

if TYPE_CHECKING:
    from ladderline.pipeline.views.source import Source
    from ladderline.schemas.answers.odds import BracketEntry

_COLUMNS = [
    Column("seed"),
    Column("name", "entrant"),
    Column("opponent", "first meets"),
    Column("title", spec=".1%"),
]


@click.command()
@subject_options
@click.option(
    "--entrant", "more_entrants", multiple=True, metavar="PLAYERS", help="One that looks like a path."
)
@best_of_option
@click.option("--map", "on_map", metavar="NAME", help="The map.")
@click.option("--match-format", metavar="NAME", help="The matches' format.")
@list_format
def bracket(
    subject: Subject,
    more_entrants: tuple[str, ...],
    best_of: int,
    on_map: str | None,
    match_format: str | None,
    output: str,
) -> None:
    """Seed a knockout, and show each entrant's chance of the title.

    For example, `ladderline bracket ann bob cy --best-of 3`. An entrant is an id or a name, or a team with
    commas between. With no FILE, it reads the live ladder.

    Up to 128 entrants are seeded by their mean chance against the others, and the best seeds get any byes.
    """
    from ladderline.pipeline.entry.matches import match_from
    from ladderline.pipeline.views import series

    words, subject = words_and_files(subject)
    if len(entrants := [*words, *more_entrants]) < 2:
        raise click.UsageError("name at least two entrants, as in `ladderline bracket ann bob cy`")

    async def view(source: "Source") -> "list[BracketEntry]":
        sides = [await side_called(source, entrant) for entrant in entrants]
        return await series.bracket(
            source, match_from(source.name, sides, map=on_map, format=match_format), best_of
        )

    entries = subject.view(view)
    if output != "table":
        return print_rows(entries, output)
    rivals = [entries[one.opponent - 1].name if one.opponent else "(bye)" for one in entries]
    rows = [asdict(one) | {"opponent": rival} for one, rival in zip(entries, rivals, strict=True)]
    return print_rows(rows, output, _COLUMNS)


next(parameter for parameter in bracket.params if parameter.name == "paths").metavar = "ENTRANT... [FILE]..."
