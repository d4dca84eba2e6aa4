"""Prints standings, of a file or of a live ladder."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from ladderline.cli.output import Column, note, print_rows

if TYPE_CHECKING:
    from ladderline.schemas.messages import Standing

top_option = click.option("--top", type=click.IntRange(min=1), metavar="N", help="Only the best N players.")

_COLUMNS = [
    Column("rank"),
    Column("player"),
    Column("name"),
    Column("score", spec=".0f"),
    Column("tier"),
    Column("skill", spec=".0f"),
    Column("deviation", "±", ".0f"),
    Column("matches"),
    Column("wins"),
    Column("losses"),
    Column("draws"),
    Column("momentum", spec=".0f"),
    Column("notes"),
]


def print_standings(standings: "Sequence[Standing]", output: str, top: int | None = None) -> None:
    """JSON and CSV hold every field, with `rank` first. The table leaves out a column that says nothing."""
    from msgspec.structs import asdict

    from ladderline.schemas.messages import Standing

    rows = [{"rank": row.rank} | asdict(row) for row in standings[:top]]
    if output != "table":
        print_rows(rows, output, list(dict.fromkeys(["rank", *Standing.__struct_fields__])))
        return
    for row in rows:
        row["notes"] = _notes(row)
    telling = {
        "name": any(row["name"] != row["player"] for row in rows),
        "draws": any(row["draws"] for row in rows),
        "momentum": any(row["momentum"] is not None for row in rows),
        "notes": any(row["notes"] for row in rows),
    }
    columns = [column for column in _COLUMNS if telling.get(column.key, True)]
    print_rows(rows, output, columns, empty="The ladder has no players yet.")
    if len(rows) < len(standings):
        note(f"The best {len(rows):,} of {len(standings):,} players.")


def _notes(row: dict[str, Any]) -> str:
    marks = {
        "provisional": row["provisional"],
        "inactive": not row["active"],
        "farming?": row["farming"],
        "smurf?": row["smurf"],
    }
    return ", ".join(mark for mark, applies in marks.items() if applies)
