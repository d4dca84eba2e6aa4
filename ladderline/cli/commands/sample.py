"""`sample`: a made-up history to try the other commands on."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import click
import msgspec

from ladderline.cli.options import Function, ladder_option, with_parameters
from ladderline.cli.output import print_csv, print_rows, write
from ladderline.cli.progress import progress
from ladderline.schemas.limits import PARTICIPANTS

if TYPE_CHECKING:
    from ladderline.pipeline.history import History

_DUEL_HEADER = (
    *("match_id", "played_at", "player_a", "player_b", "result"),
    *("map", "format", "race_a", "race_b", "advantage", "importance"),
)
_PLAYER_HEADER = (
    *("match_id", "played_at", "map", "side", "player", "rank", "score"),
    *("party", "stat_kills", "stat_deaths"),
)
_BATCH = 10_000
_MOST_SEATS = 40_000_000
_FIRST_YEAR = 1900


def _batches(history: "History", report: Callable[[int], None]) -> Iterator["History"]:
    for start in range(0, len(history), _BATCH):
        yield history[start : start + _BATCH]
        report(start)


def _times(history: "History") -> list[str]:
    return [f"{time}Z" for time in history.played_at.astype("M8[us]").astype("M8[s]").astype(str).tolist()]


def _duel_rows(history: "History") -> Iterator[tuple[object, ...]]:
    player, race = iter(history.participants.player), iter(history.participants.race)
    results, importance = history.result.astype(int).tolist(), history.importance.astype(int).tolist()
    return zip(
        *(history.match_id, _times(history), player, player, results),
        *(history.map, history.format, race, race, [None] * len(history), importance),
        strict=True,
    )


def _player_rows(history: "History") -> Iterator[tuple[object, ...]]:
    each, matches = (
        history.participants,
        list(zip(history.match_id, _times(history), history.map, strict=True)),
    )
    stats = iter(each.stats.value.astype(int).tolist())
    own = zip(
        *((each.side + 1).tolist(), each.player, each.rank.tolist(), each.score.astype(int).tolist()),
        *([party or None for party in each.party], stats, stats),
        strict=True,
    )
    return ((*matches[match], *row) for match, row in zip(history.match_of.tolist(), own, strict=True))


def shape_options(command: Function) -> Function:
    options = [
        click.option(name, type=click.IntRange(least), default=least, show_default=True, help=says)
        for name, least, says in (
            ("--team-size", 1, "Players on a side."),
            ("--sides", 2, "Sides in a match. Over 2 is a free-for-all."),
        )
    ]
    return with_parameters(command, options)


def seats_of(team_size: int, sides: int) -> int:
    """The players in a match of a shape that was asked for."""

    if sides * team_size > PARTICIPANTS:
        raise click.UsageError(
            f"{sides} sides of {team_size} are over the {PARTICIPANTS} players that a match may have"
        )
    return sides * team_size


@click.command()
@click.option("--players", type=click.IntRange(2, 5_000_000), default=300, show_default=True)
@click.option("--matches", type=click.IntRange(1, 20_000_000), default=20_000, show_default=True)
@shape_options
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
    team_size: int,
    sides: int,
    days: int,
    seed: int,
    until: datetime | None,
    output: str | None,
    ladder: str,
) -> None:
    """Print a synthetic history.

    Duels have a row a match. Teams and free-for-alls have a row a player, with scores and statistics.
    """
    from ladderline.pipeline.history import to_micros
    from ladderline.pipeline.synthetic import generate

    now = datetime.now(UTC)
    end = until.replace(tzinfo=UTC) if until else now
    if end > now or end.year < _FIRST_YEAR:
        raise click.BadParameter(f"give a day from {_FIRST_YEAR} to today", param_hint="--until")
    seats = seats_of(team_size, sides)
    if players < seats:
        raise click.BadParameter(f"give at least {seats}, to fill one match", param_hint="--players")
    if matches * seats > _MOST_SEATS:
        raise click.BadParameter(
            f"give at most {_MOST_SEATS // seats:,} of this size", param_hint="--matches"
        )
    header, rows_of = (_DUEL_HEADER, _duel_rows) if seats == 2 else (_PLAYER_HEADER, _player_rows)
    if output is None:
        named = context.get_parameter_source("ladder") is not click.core.ParameterSource.DEFAULT
        output = "jsonl" if named else "csv"
    with progress("Sampling", matches) as bar:
        history = generate(
            players=players,
            matches=matches,
            days=days,
            seed=seed,
            end=to_micros(end),
            team_size=team_size,
            sides=sides,
        ).history
        history = replace(history, unscored=history.sizes == 2)  # as in their rows, which have only a result
        rows = (row for batch in _batches(history, bar.update) for row in rows_of(batch))
        if output == "jsonl":
            encoder = msgspec.json.Encoder()
            write(encoder.encode_lines(batch.events(ladder)) for batch in _batches(history, bar.update))
        elif output == "csv":
            print_csv(header, rows)
        else:
            print_rows((dict(zip(header, row, strict=True)) for row in rows), output)
