"""`rate`: a ladder from files, with no server."""

from pathlib import Path

import click

from ladderline.cli.inputs import history_files
from ladderline.cli.options import list_format
from ladderline.cli.output import check_destination, write_csv
from ladderline.cli.text.standings import print_standings, top_option, wide_option
from ladderline.cli.viewing import Subject, rating_options


@click.command()
@history_files()
@rating_options
@click.option(
    "--changes",
    type=click.Path(dir_okay=False, writable=True, readable=False, path_type=Path),
    metavar="OUT.csv",
    help="Also write each player's rating before and after each match.",
)
@top_option
@wide_option
@list_format
def rate(subject: Subject, changes: Path | None, top: int | None, wide: bool, output: str) -> None:
    """Rate a history of matches, with no server, and print the standings.

    The settings are those that the config gives --ladder.

    --changes writes `match_id`, `player`, `rating_before`, `rating_after` and `expected` for each player of
    each match that counts, in rating order.
    """
    from ladderline.pipeline.ladder.standings.rows import standings
    from ladderline.pipeline.views.changes import ChangeTable

    if changes:
        check_destination("--changes", changes, filter(None, (*subject.files.paths, subject.seeds)))
    table = ChangeTable()
    rated = subject.rated(on_rated=table.note if changes else None)
    if changes:
        write_csv("--changes", changes, table.HEADER, table.rows(rated))
    print_standings(standings(rated), output, top, rated.settings.rank_by, wide=wide)
