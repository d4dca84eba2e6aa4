"""`sample`: a made-up history to try the other commands on."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import click
import msgspec

from ladderline.cli.options import ladder_option
from ladderline.cli.output import print_csv, print_rows, write
from ladderline.cli.progress import Progress, progress

if TYPE_CHECKING:
    from ladderline.pipeline.history import History

_HEADER = (
    *("match_id", "played_at", "player_a", "player_b", "result"),
    *("map", "format", "race_a", "race_b", "advantage", "importance"),
)
_BATCH = 10_000
_FIRST_YEAR = 1900


def _batches(history: "History", bar: Progress) -> Iterator["History"]:
    for start in range(0, len(history), _BATCH):
        yield history[start : start + _BATCH]
        bar.update(start)


def _rows(history: "History") -> Iterator[tuple[object, ...]]:
    times = [
        f"{time}Z" for time in history.played_at.astype("datetime64[us]").astype("M8[s]").astype(str).tolist()
    ]
    results, importance = history.result.astype(int).tolist(), history.importance.astype(int).tolist()
    return zip(
        *(history.match_id, times, history.player_a, history.player_b, results),
        *(history.map, history.format, history.race_a, history.race_b, [None] * len(history), importance),
        strict=True,
    )


@click.command()
@click.option("--players", type=click.IntRange(2, 5_000_000), default=300, show_default=True)
@click.option("--matches", type=click.IntRange(1, 20_000_000), default=20_000, show_default=True)
@click.option("--days", type=click.IntRange(1, 36_500), default=365, show_default=True)
@click.option("--seed", type=click.IntRange(0, 2**64 - 1), default=1, show_default=True)
@click.option(
    "--until",
    type=click.DateTime(["%Y-%m-%d"]),
    metavar="DATE",
    help="The history ends as this UTC day begins.  [default: today]",
)
@click.option(
    "--format",
    "output",
    type=click.Choice(["csv", "jsonl", "json", "table"]),
    help="jsonl is match events.  [default: csv, or jsonl with --ladder]",
)
@ladder_option
@click.pass_context
def sample(
    context: click.Context,
    players: int,
    matches: int,
    days: int,
    seed: int,
    until: datetime | None,
    output: str | None,
    ladder: str,
) -> None:
    """Print a synthetic history."""
    from ladderline.pipeline.history import to_micros
    from ladderline.pipeline.synthetic import generate

    now = datetime.now(UTC)
    end = until.replace(tzinfo=UTC) if until else now
    if end > now or end.year < _FIRST_YEAR:
        raise click.BadParameter(f"give a day from {_FIRST_YEAR} to today", param_hint="--until")
    if output is None:
        named = context.get_parameter_source("ladder") is not click.core.ParameterSource.DEFAULT
        output = "jsonl" if named else "csv"
    with progress("Sampling", matches) as bar:
        history = generate(players=players, matches=matches, days=days, seed=seed, end=to_micros(end)).history
        rows = (row for batch in _batches(history, bar) for row in _rows(batch))
        if output == "jsonl":
            encoder = msgspec.json.Encoder()
            write(encoder.encode_lines(batch.events(ladder)) for batch in _batches(history, bar))
        elif output == "csv":
            print_csv(_HEADER, rows)
        else:
            print_rows((dict(zip(_HEADER, row, strict=True)) for row in rows), output)


COMMANDS = [sample]
