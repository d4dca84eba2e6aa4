"""`record`: one result, entered by hand."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from ladderline.cli.options import Number, ladder_option, moment, result_format
from ladderline.schemas import limits
from ladderline.schemas.config import Config

if TYPE_CHECKING:
    from ladderline.pipeline.ladder.state.ladder import Ladder


def _list_of(
    kind: click.ParamType,
) -> Callable[[click.Context, click.Parameter, str | None], list[Any] | None]:
    def parse(context: click.Context, option: click.Parameter, text: str | None) -> list[Any] | None:
        return None if text is None else [kind.convert(each, option, context) for each in text.split(",")]

    return parse


@click.command()
@click.argument("sides", nargs=-1, required=True, metavar="SIDE SIDE...")
@click.option(
    "--scores",
    callback=_list_of(Number(-limits.SIDE_SCORE, limits.SIDE_SCORE)),
    metavar="13,7",
    help="One for each side. The highest wins, unless --ranks says otherwise.",
)
@click.option("--ranks", callback=_list_of(click.IntRange(1)), metavar="1,2,2", help="One for each side.")
@click.option("--draw", is_flag=True, help="Every side tied.")
@click.option("--left", multiple=True, metavar="PLAYER", help="They left before the end. May be repeated.")
@click.option("--race", type=(str, str), multiple=True, metavar="PLAYER RACE", help="May be repeated.")
@click.option("--advantage", metavar="PLAYER", help="Their side was at home, or moved first.")
@click.option("--map", metavar="NAME")
@click.option("--match-format", "format", metavar="NAME", help="Such as bo3.")
@click.option("--importance", type=Number(0, limits.IMPORTANCE), metavar="NUMBER")
@click.option("--unrated", is_flag=True, help="Keep the match, and move nobody.")
@click.option("--played-at", metavar="TIME", help="Such as 2026-03-01T18:04.  [default: now]")
@click.option("--time-zone", default="UTC", show_default=True, metavar="ZONE", help="Of --played-at.")
@click.option("--match-id", help="Recording the same id again changes nothing.  [default: random]")
@click.option("--new", "--unseen", "new", is_flag=True, help="Take unknown players as new, without asking.")
@click.option("--dry-run", is_flag=True, help="Show who would move, and send nothing.")
@ladder_option
@result_format
@click.pass_obj
def record(
    config: Config, /, ladder: str, time_zone: str, new: bool, dry_run: bool, output: str, **given: Any
) -> None:
    """Enter a result. Sides are in order of finish, with commas between team-mates.

    For example, `ladderline record ann,bob cy,dee --scores 21,17`. A player is an id or a display name.

    It prints each player's new rating, and the match's id, which `void` takes.
    """
    from ladderline.cli.sending import with_client
    from ladderline.cli.text.moves import print_recorded
    from ladderline.pipeline.client import recording
    from ladderline.pipeline.client.ladders import Ladders
    from ladderline.pipeline.entry.matches import typed_match
    from ladderline.schemas.operating import Recorded

    given["played_at"] = moment(given["played_at"], time_zone)

    async def work(client: Ladders) -> Recorded:
        is_first = not await client.names()
        copy = await client.copy(
            ladder, None if dry_run else recording.FOR_CHECKS, may_be_new=new or is_first
        )
        match = typed_match(copy, lambda name: name if new or is_first else _stranger(copy, name), **given)
        if dry_run:
            return recording.try_out(copy, match)

        change = await recording.record(client, match)
        return Recorded("rated" if change else "repeat", match, change)

    print_recorded(with_client(config, ladder, work, patient=True), output)


def _stranger(copy: "Ladder", name: str) -> str:
    """The id to use for a player whom the ladder lacks. With no terminal to ask on, it is a typo."""
    from ladderline.cli.output import safe_text
    from ladderline.pipeline.entry.typos import check_players, nearest_player
    from ladderline.pipeline.files.grid import quoted

    if sys.stdin.isatty():
        near = nearest_player(copy, name)
        if near and click.confirm(
            safe_text(f"There is no {quoted(name)}. Did you mean {quoted(near)}?"), err=True
        ):
            return near
        if click.confirm(safe_text(f"Is {quoted(name)} a new player?"), err=True):
            return name
    check_players(copy, [name], "; if they are new, add --new")
    return name
