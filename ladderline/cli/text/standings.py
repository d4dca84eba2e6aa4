"""Prints standings, of a file or of a live ladder."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click
from msgspec.structs import asdict

from ladderline.cli.output import Column, note, print_rows

if TYPE_CHECKING:
    from ladderline.schemas.messages import PlayerRow, Standing

top_option = click.option("--top", type=click.IntRange(min=1), metavar="N", help="Only the best N players.")

wide_option = click.option(
    "--wide", is_flag=True, help="Also show ids, skills, form, the next tier and flags."
)

_COLUMNS = [
    *map(Column, ("place", "rank", "player", "name", "rating", "score")),
    Column("tier_name", "tier"),
    Column("peak"),
    Column("promotion_at", "next at", ".0f"),
    Column("skill", spec=".0f"),
    Column("deviation", "±", ".0f"),
    *map(Column, ("matches", "wins", "losses", "draws")),
    Column("beaten", spec=".0%"),
    Column("momentum", spec=".0f"),
    *map(Column, ("race", "group", "notes")),
]
_IF_ANY = ("place", "draws", "momentum", "race", "group", "notes")
# By how much `beaten` must exceed the share of wins. That is 0 between two sides, and 1/6 among three.
_FREE_FOR_ALL = 0.08


def whole(points: float | None) -> int | None:
    """Rounded down, so that no rating is shown at the start of a tier that it has not reached."""
    return None if points is None else math.floor(points)


def are_free_for_alls(standings: "Sequence[PlayerRow]") -> bool:
    """Whether so many of their matches had several sides that wins and losses say little."""
    beyond_wins = sum((row.beaten or 0) * row.matches - row.wins - row.draws / 2 for row in standings)
    return beyond_wins > _FREE_FOR_ALL * sum(row.matches for row in standings)


def print_standings(
    standings: "Sequence[Standing]",
    output: str,
    top: int | None = None,
    rank_by: str = "rating",
    *,
    wide: bool = False,
) -> None:
    """JSON and CSV hold every field, with `rank` first. The table leaves out a column that says nothing."""
    from ladderline.schemas.messages import Standing

    rows = [{"rank": row.rank} | asdict(row) for row in standings[:top]]
    if output != "table":
        print_rows(rows, output, list(dict.fromkeys(["rank", *Standing.__struct_fields__])))
        return
    for row, standing in zip(rows, standings, strict=False):
        row |= {field: whole(row[field]) for field in ("rating", "score", "peak")}
        row["notes"] = ", ".join(marks_of(standing) + (flags_of(standing) if wide else []))
    record = ("matches", "wins", "beaten") if are_free_for_alls(standings) else ("wins", "losses", "draws")
    shown = {"place", "rank", "name", rank_by, "tier_name", "peak", *record, "notes"}
    if wide:
        shown = {column.key for column in _COLUMNS} - ({"score"} - {rank_by})
    if len({row["name"] for row in rows}) < len(rows):
        shown.add("player")
    elif all(row["name"] == row["player"] for row in rows):
        shown.discard("player")
    shown -= {key for key in _IF_ANY if not any(row.get(key) for row in rows)}
    columns = [column for column in _COLUMNS if column.key in shown]
    print_rows(rows, output, columns, empty="The ladder has no players yet.")
    if len(rows) < len(standings):
        note(f"The best {len(rows):,} of {len(standings):,} players.")


def marks_of(row: "PlayerRow") -> list[str]:
    """Why a player is not ranked, and a floor that their peak does not explain."""
    placement, away = row.placement, not row.active if row.provisional or row.bot else not row.ranked
    marks = {
        f"provisional ({placement.played} of {placement.of})"
        if placement
        else "provisional": row.provisional,
        "bot": row.bot,
        "inactive": away,
        f"granted {row.floor}": row.floor is not None and (row.peak is None or row.peak < row.floor),
    }
    return [mark for mark, applies in marks.items() if applies]


def flags_of(row: "PlayerRow") -> list[str]:
    """What an operator should look into."""
    return ["farming?"] * bool(row.farming) + ["smurf?"] * bool(row.smurf)
