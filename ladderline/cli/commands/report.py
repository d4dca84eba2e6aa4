"""`report`: the ladder page as static files."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from ladderline.cli.options import result_format
from ladderline.cli.output import note, print_result
from ladderline.cli.progress import progress
from ladderline.cli.viewing import Subject, subject_options
from ladderline.schemas.errors import InputError

if TYPE_CHECKING:
    from ladderline.pipeline.evaluation.backtest import Backtest
    from ladderline.pipeline.ladder.state.ladder import Ladder


@click.command()
@subject_options
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Where to write.",
)
@click.option(
    "--top",
    type=click.IntRange(min=1),
    default=10_000,
    show_default=True,
    metavar="N",
    help="Players to include.",
)
@click.option(
    "--last",
    type=click.IntRange(1, 10**6),
    default=40,
    show_default=True,
    metavar="N",
    help="Matches to explain for each player.",
)
@click.option("--backtest/--no-backtest", default=True, help="Compare with other systems, given a FILE.")
@click.option("--flags", is_flag=True, help="Include the farming and smurf flags, for any reader to see.")
@result_format
def report(
    subject: Subject, out: Path, top: int, last: int, backtest: bool, flags: bool, output: str
) -> None:
    """Write the ladder page as files, to open from disk or put on any web host.

    With no FILE, it reads the live ladder. An earlier report in DIR is replaced.

    Other files in DIR are left alone, and it refuses to overwrite anything that is not a report's. Names
    beyond --top are plain text with no page. An explained match lists about 30 opponents at most, and a chart
    goes back 5,000 matches.

    A report takes about 50 KB a player, and a reader loads only the pages that they open.
    """
    from ladderline.pipeline.matchmaking.policy import policy_of
    from ladderline.pipeline.views.source import MemorySource, at_once
    from ladderline.workers.api.report import Contents, check_folder, write_report

    check_folder(out)
    ladder, compared = _read(subject, backtest)
    with progress("Simulating"):
        policy = policy_of(ladder)
    contents = Contents(MemorySource(ladder), policy, compared, top, last, flags)
    try:
        with progress("Writing pages") as bar:
            players = at_once(write_report(out, contents, bar.update))
    except OSError as error:
        raise InputError(f"--out: cannot write {error.filename or out}: {error.strerror}") from None
    page = (out / "index.html").resolve()
    print_result(
        {"page": str(page), "players": players},
        output,
        f"Wrote the pages of {players:,} players. Open {page.as_uri()}",
    )


def _read(subject: Subject, backtest: bool) -> "tuple[Ladder, Backtest | None]":
    from ladderline.cli.sending import existing_copy
    from ladderline.pipeline.evaluation import backtest as evaluation

    if not subject.files:
        return existing_copy(subject.config, subject.ladder), None
    history = subject.files.history()
    ladder = subject.rated(history)
    if not backtest:
        return ladder, None
    try:
        with progress("Backtesting") as bar:
            return ladder, evaluation.backtest(history, ladder.settings, on_pass=bar.advance).result
    except InputError as error:
        note(f"The report has no backtest: {error}.")
        return ladder, None
