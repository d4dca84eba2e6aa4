"""`tiers`: how a ladder's players are spread over its tiers, and a table that spreads them otherwise."""

import json
import math
from typing import TYPE_CHECKING

import click

from ladderline.cli.options import list_format
from ladderline.cli.output import Column, print_lines, print_rows
from ladderline.cli.viewing import Subject, subject_options
from ladderline.schemas import limits

if TYPE_CHECKING:
    from ladderline.pipeline.ladder.standings.shares import TierCount
    from ladderline.pipeline.views.source import Source

_COLUMNS = [*map(Column, ("tier", "start", "players")), Column("share", spec=".1%"), Column("unranked")]
_NAME_LENGTH = 40


def _shares(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> dict[str, float]:
    shares: dict[str, float] = {}
    for part in filter(str.strip, ",".join(given).split(",")):
        name, _, number = (text.strip() for text in part.rpartition("="))
        try:
            share = float(number.removesuffix("%"))
        except ValueError:
            share = math.nan
        if not (name and 0 < share <= 100):
            raise click.BadParameter(f"{part.strip()!r} is not a name and a percentage, such as Gold=20")
        if len(name) > _NAME_LENGTH or not name.isprintable():
            raise click.BadParameter(f"a tier's name is up to {_NAME_LENGTH} printable characters")
        if name in shares:
            raise click.BadParameter(f"{name!r} is given twice")
        shares[name] = share
    if len(shares) > limits.TIERS:
        raise click.BadParameter(f"a ladder can have {limits.TIERS} tiers")
    total = math.fsum(shares.values())
    # Thirds may be given as 33 each, and shares as parts of 1.
    if given and not any(math.isclose(total, whole, rel_tol=0.02) for whole in (1, 100)):
        raise click.BadParameter(f"they add up to {total:g}, and must add up to 100")
    return shares


@click.command()
@subject_options
@click.option(
    "--shares",
    multiple=True,
    callback=_shares,
    metavar="NAME=PERCENT,...",
    help="Tiers to place, lowest first, with the percentage of ranked players that each should hold.",
)
@list_format
def tiers(subject: Subject, shares: dict[str, float], output: str) -> None:
    """Show how many players each tier holds, or place tiers by shares.

    With no FILE, it reads the live ladder. `players` and `share` count the ranked.

    With --shares, such as Bronze=50,Silver=35,Gold=15, it prints the table for the config that gives those
    shares today, and changes nothing. Tiers start at whole points, so players within one point stay together.
    Each line says what its tier would hold.
    """
    from ladderline.pipeline.ladder.standings.shares import count_tiers, tiers_for

    async def view(source: "Source") -> "list[TierCount]":
        players = await source.rows("players")
        return count_tiers(
            source.frame, players, tiers_for(source.frame, players, shares) if shares else None
        )

    counts = subject.view(view)
    if shares and output == "table":
        _print_config(subject.ladder, counts)
    else:
        print_rows((count._asdict() for count in reversed(counts)), output, _COLUMNS)


def _print_config(ladder: str, counts: "list[TierCount]") -> None:
    from ladderline.pipeline.files.grid import counted

    def key(name: str) -> str:
        is_bare = name.isascii() and name.replace("-", "").replace("_", "").isalnum()
        return name if is_bare else json.dumps(name, ensure_ascii=False)

    print_lines(
        f"[ladders.{key(ladder)}.tiers]",
        *(
            f"{key(count.tier)} = {count.start}  # {counted(count.players, 'player')}, {count.share:.1%}"
            for count in counts
        ),
    )
