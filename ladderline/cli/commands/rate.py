"""`rate`: a ladder from files, with no server."""

import click

from ladderline.cli.inputs import Files, history_files
from ladderline.cli.options import ladder_option, list_format
from ladderline.cli.progress import progress
from ladderline.cli.text.standings import print_standings, top_option
from ladderline.pipeline.files.options import ReadOptions
from ladderline.schemas.config import Config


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
    from ladderline.pipeline.ladder.offline import rate_history
    from ladderline.pipeline.ladder.standings import standings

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
