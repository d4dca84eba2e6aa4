"""Prints standings, of a file or of a live ladder."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from ladderline.cli.output import Column, note, print_rows

if TYPE_CHECKING:
    from ladderline.schemas.messages import PlayerRow, Standing

top_option = click.option("--top", type=click.IntRange(min=1), metavar="N", help="Only the best N players.")

_COLUMNS = [
    Column("rank"),
    Column("player"),
    Column("name"),
    Column("rating", spec=".0f"),
    Column("score", spec=".0f"),
    Column("tier_name", "tier"),
    Column("skill", spec=".0f"),
    Column("deviation", "±", ".0f"),
    Column("matches"),
    Column("wins"),
    Column("losses"),
    Column("draws"),
    Column("momentum", spec=".0f"),
    Column("notes"),
]


def print_standings(
    standings: "Sequence[Standing]", output: str, top: int | None = None, rank_by: str = "rating"
) -> None:
    """JSON and CSV hold every field, with `rank` first. The table leaves out a column that says nothing."""
    from msgspec.structs import asdict

    from ladderline.schemas.messages import Standing

    rows = [{"rank": row.rank} | asdict(row) for row in standings[:top]]
    if output != "table":
        print_rows(rows, output, list(dict.fromkeys(["rank", *Standing.__struct_fields__])))
        return
    for row, standing in zip(rows, standings, strict=False):
        row["notes"] = ", ".join(marks_of(standing))
    telling = {
        "rating": rank_by == "rating",
        "score": rank_by == "score",
        "name": any(row["name"] != row["player"] for row in rows),
        "draws": any(row["draws"] for row in rows),
        "momentum": any(row["momentum"] is not None for row in rows),
        "notes": any(row["notes"] for row in rows),
    }
    columns = [column for column in _COLUMNS if telling.get(column.key, True)]
    print_rows(rows, output, columns, empty="The ladder has no players yet.")
    if len(rows) < len(standings):
        note(f"The best {len(rows):,} of {len(standings):,} players.")


def marks_of(row: "PlayerRow") -> list[str]:
    """Why a player is not ranked, and what else an operator should know."""
    placement, away = row.placement, not row.active if row.provisional or row.bot else not row.ranked
    marks = {
        f"provisional ({placement.played} of {placement.of})"
        if placement
        else "provisional": row.provisional,
        "bot": row.bot,
        "inactive": away,
        "protected": row.protected,
        "farming?": row.farming,
        "smurf?": row.smurf,
    }
    return [mark for mark, applies in marks.items() if applies]
