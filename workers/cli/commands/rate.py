"""`rate`: a ladder from files, with no server."""

import click

from pipeline.files.options import ReadOptions
from schemas.config import Config
from workers.cli.inputs import Files, history_files
from workers.cli.options import ladder_option, list_format
from workers.cli.progress import progress
from workers.cli.standings_table import print_standings, top_option


@click.command()
@history_files()
@ladder_option
@click.option(
    "--seeds",
    type=click.Path(allow_dash=True, readable=False),
    metavar="FILE",
    help="Ratings to start players from.",
)
@top_option
@list_format
@click.pass_obj
def rate(config: Config, files: Files, ladder: str, seeds: str | None, top: int | None, output: str) -> None:
    """Rate a history of matches, with no server, and print the standings.

    The settings are those that the config gives --ladder.
    """
    from pipeline.ladder.offline import rate_history
    from pipeline.ladder.standings import standings

    seeded = (
        Files((seeds,), ReadOptions(encoding=files.options.encoding, decimal=files.options.decimal)).seeds()
        if seeds
        else []
    )
    history = files.history()
    with progress("Rating", len(history)) as bar:
        rated = rate_history(history, ladder, config.settings_for(ladder), seeded, bar.update)
    print_standings(standings(rated), output, top)


COMMANDS = [rate]
