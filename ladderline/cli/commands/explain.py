"""`predict`, `player`, `balance` and `seasons`: what a ladder knows, from files or live."""

from typing import TYPE_CHECKING, Literal

import click
from msgspec.structs import asdict

from ladderline.cli.options import ladder_option, list_format, result_format
from ladderline.cli.output import Column, note, print_json, print_lines, print_rows
from ladderline.cli.servers import view_live
from ladderline.cli.text.standings import top_option, whole
from ladderline.cli.viewing import (
    Subject,
    best_of_option,
    player_called,
    side_called,
    subject_options,
    words_and_files,
)
from ladderline.schemas.config import Config

if TYPE_CHECKING:
    from ladderline.pipeline.ladder.state.documents import Notes
    from ladderline.pipeline.views.source import Source
    from ladderline.schemas.answers.odds import MatchPrediction
    from ladderline.schemas.answers.players import HistoryPage, Profile

_WIN_RATE = [
    Column("win_percent", "wins %", ".1f"),
    Column("low", "from", ".1f"),
    Column("high", "to", ".1f"),
]
_MATCHUPS = [*map(Column, ("map", "race", "against")), *_WIN_RATE, Column("matches", spec=",.0f")]
_HEROES = [
    Column("hero"),
    Column("points", spec="+.0f"),
    *_WIN_RATE,
    Column("pick_percent", "picked %", ".1f"),
    Column("matches", spec=",.0f"),
]
_FINAL = [
    *map(Column, ("rank", "player", "name")),
    Column("rating", spec=".0f"),
    Column("tier_name", "tier"),
    Column("peak", spec=".0f"),
    Column("ranked"),
    Column("season_matches", "matches that season"),
    *(Column(f"season_{count}", count) for count in ("wins", "losses", "draws")),
]


@click.command()
@click.argument("a")
@click.argument("b")
@subject_options
@click.option("--side", "sides", multiple=True, metavar="PLAYERS", help="A further side. May be repeated.")
@click.option("--map", "on_map", metavar="NAME", help="The map.")
@click.option("--match-format", metavar="NAME", help="The match's format, such as bo3.")
@click.option("--race-a", metavar="NAMES", help="A's race, or each player's hero.")
@click.option("--race-b", metavar="NAMES", help="B's race, or each player's hero.")
@click.option("--role-a", metavar="NAMES", help="The role of each of A's players.")
@click.option("--role-b", metavar="NAMES", help="The role of each of B's players.")
@click.option("--advantage", type=click.Choice(["a", "b"], case_sensitive=False), help="Who has it.")
@best_of_option
@result_format
def predict(
    subject: Subject,
    a: str,
    b: str,
    sides: tuple[str, ...],
    on_map: str | None,
    match_format: str | None,
    race_a: str | None,
    race_b: str | None,
    role_a: str | None,
    role_b: str | None,
    advantage: Literal["a", "b"] | None,
    best_of: int,
    output: str,
) -> None:
    """Show the chance that A beats B, and what it is made of.

    A side is an id or a name, or several with commas between: p1,p2 p3,p4. More sides may follow B; give one
    that looks like a path with --side. With no FILE, it reads the live ladder.

    The chance is the one that the engine would publish if the sides met right after the ladder's latest
    match. A draw counts as half a win. Its parts are in points for A, and 400 points are odds of 10 to 1.
    With more than two sides, it gives each side's chance of coming first. With --best-of, it is the chance
    of winning the series, allowing for the doubt about skills.

    Heroes and roles have commas between, in the order of the players. A race that is not given is the one
    last played; among more than eight heroes, it is an average one.

    Commas part team-mates, unless one player has the whole text as their id or name. A map, race or format
    that the ladder has not seen is taken as new, with a note. A banned player gets a note too.
    """
    from ladderline.cli.text.player import print_prediction
    from ladderline.pipeline.views import odds, series

    further, subject = words_and_files(subject)
    odds.check_size(2 + len(further) + len(sides))

    async def view(source: "Source") -> "MatchPrediction":
        conditions = odds.Conditions(on_map, match_format, race_a, race_b, advantage, role_a, role_b)
        first, second, *more = [await side_called(source, side) for side in (a, b, *further, *sides)]
        game = await odds.predict(source, first, second, conditions, more)
        return await series.as_series(source, game, best_of)

    found = subject.view(view)
    for remark in found.notes:
        note(remark)
    if output == "json":
        print_json(found)
    else:
        print_prediction(found)


@click.command()
@click.argument("who", metavar="ID")
@subject_options
@click.option(
    "--last",
    type=click.IntRange(1, 10**6),
    default=10,
    show_default=True,
    metavar="N",
    help="Matches to explain.",
)
@list_format
def player(subject: Subject, who: str, last: int, output: str) -> None:
    """Show a player's profile, and why each change was the size it was.

    ID may be a name. With no FILE, it reads the live ladder. CSV holds the history alone.

    The history is in the order rated, and marks a match that arrived after a later one. Commands do not
    rewrite it: a void or corrected match keeps its original change, and the command's own entry holds the
    difference. A command works later matches' chances out again, and their explanations say so.

    A match that was never rated for this account, such as one merged in from another, shows no change. The
    changes leave a gap where a correction gave a match to someone else, or where a command moved the player
    by under 0.05 points.
    """
    from ladderline.cli.text.player import print_history_csv, print_player
    from ladderline.pipeline.views import history, players
    from ladderline.pipeline.views.accounts import time_of

    async def view(source: "Source") -> "tuple[Profile, HistoryPage, Notes]":
        found = await player_called(source, who)
        profile = await players.profile(source, found, flags=True)
        return profile, await history.history(source, found, last, reasons=True), source.notes

    profile, page, notes = subject.view(view)
    if output == "json":
        print_json(asdict(profile) | {"history": page.entries})
    elif output == "csv":
        print_history_csv(page.entries)
    else:
        print_player(profile, page.entries, notes.settings.rank_by)
    if page.next:
        note("There are earlier matches or commands; --last shows more.")
    elif (cut := time_of(notes.cut)) and profile.first_played_at and profile.first_played_at < cut:
        note(f"Their matches from before {cut:%Y-%m-%d} are in the archive.")


@click.command()
@subject_options
@click.option("--map", "on_map", metavar="NAME", help="Only this map.")
@click.option(
    "--sort",
    type=click.Choice(["played", "lopsided", "strongest"]),
    default="played",
    show_default=True,
    help="What comes first.",
)
@list_format
def balance(
    subject: Subject, on_map: str | None, sort: Literal["played", "lopsided", "strongest"], output: str
) -> None:
    """Show how often each race beats each other on each map, and each hero's worth, between equal players.

    With no FILE, it reads the live ladder.

    Each figure has a 95% interval. Estimates start at 50% and favour recent matches, and a new season resets
    all but the heroes'. `matches` counts a rematch as less than one. Where players switch races often, part
    of an edge is put down to them, so it shows somewhat smaller.

    A game with more than eight races is shown as heroes: how often a side wins with each in place of the
    average pick. --map shows its matchups instead, and JSON has both. With fewer races, those of mixed sides
    and free-for-alls are shown in that way below the matchups.
    """
    from ladderline.pipeline.rating.layouts import FEW_RACES
    from ladderline.pipeline.views import learnt

    found = subject.view(lambda source: learnt.balance(source, on_map, sort))
    if not found.complete:
        note(f"The {len(found.matchups):,} most played matchups; --map shows a map's own.")
    if output == "json":
        print_json(found)
        return
    heroes = found.heroes if on_map is None else []
    if len(heroes) > FEW_RACES or (heroes and not found.matchups):
        print_rows(heroes, output, _HEROES)
    else:
        overall = "(all maps)" if output == "table" else None
        rows = [
            {"map": rate.map or overall, "race": rate.race, "against": rate.against}
            | {key: value for key, value in asdict(rate).items() if key != "map"}
            for rate in found.matchups
        ]
        print_rows(rows, output, _MATCHUPS, empty="No match this season has had two different races.")
        if heroes and output == "table":
            print_lines("")
            print_rows(heroes, output, _HEROES)
    if output == "table" and (side := found.advantage):
        print_lines(
            "",
            f"The side with the advantage wins {side.win_percent:.1f}% ({side.low:.1f} to {side.high:.1f}), "
            f"over {side.matches:,.0f} matches.",
        )


@click.command()
@click.argument("season", required=False)
@ladder_option
@top_option
@list_format
@click.pass_obj
def seasons(config: Config, season: str | None, ladder: str, top: int | None, output: str) -> None:
    """List the live ladder's past seasons, or show the final standings of one.

    SEASON is its name or its number.
    """
    from ladderline.pipeline.views import board

    if season is None:
        columns = ["season", "name", "last_played_at", "players"]
        found = view_live(config, ladder, board.seasons)
        print_rows(found, output, columns, empty="No season has ended yet.")
    else:
        rows = view_live(config, ladder, lambda source: board.season_called(source, season, top)).rows
        shown = [asdict(row) for row in rows]
        for row in shown if output == "table" else ():
            row |= {field: whole(row[field]) for field in ("rating", "peak")}
        print_rows(shown, output, _FINAL)
