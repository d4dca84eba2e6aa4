"""`standings`, `solve`, `tail` and `audit`: looking at a live ladder."""

import click

from ladderline.cli.options import ladder_option, list_format, result_format
from ladderline.cli.output import note, print_json, print_lines, print_rows, write
from ladderline.cli.progress import progress
from ladderline.cli.servers import held_file, view_live, with_store
from ladderline.cli.text.standings import print_standings, top_option, wide_option
from ladderline.cli.viewing import player_called, side_called
from ladderline.schemas.config import Config

_TOPICS = ["matches", "rating-changes", "ratings", "policies", "rejects", "homes", "tickets", "lobbies"]


@click.command()
@ladder_option
@click.option("--at", metavar="DATE", help="As they stood at the end of a UTC date, or at a time.")
@click.option(
    "--players", multiple=True, metavar="PLAYERS", help="Only these, with commas between. May be repeated."
)
@click.option("--group", metavar="NAME", help="Only this region, country or clan.")
@click.option("--tier", metavar="NAME", help="Only this tier.")
@click.option("--around", metavar="PLAYER", help="Only the rows about this player: 11, or --top.")
@top_option
@wide_option
@list_format
@click.pass_obj
def standings(
    config: Config,
    ladder: str,
    at: str | None,
    players: tuple[str, ...],
    group: str | None,
    tier: str | None,
    around: str | None,
    top: int | None,
    wide: bool,
    output: str,
) -> None:
    """Print a live ladder, best first.

    Filters combine. A filtered row has its `place` in the list beside its `rank` on the whole ladder.

    --at rates the matches played by then again. One that has since been corrected, voided or banned counts
    as it does now.
    """
    from ladderline.cli.sending import existing_copy
    from ladderline.pipeline.store.store import Store
    from ladderline.pipeline.views import standings as table
    from ladderline.pipeline.views.search import Filter
    from ladderline.pipeline.views.source import NoSuchLadder, Source, at_once
    from ladderline.schemas.messages import Standing

    async def view(source: Source) -> tuple[list[Standing], str]:
        ids = [player for given in players for player in await side_called(source, given)]
        wanted = Filter(players=tuple(ids) or None, group=group, tier=tier)
        middle = None if around is None else await player_called(source, around)
        rows = await table.standings(source, wanted, middle, top if middle else None)
        return rows, source.frame.settings.rank_by

    try:
        if at is None:
            rows, rank_by = view_live(config, ladder, view)
        else:
            from ladderline.pipeline.client.archiving import sealed_histories

            moment, copy = table.moment_of(at, "--at"), existing_copy(config, ladder)
            rows, rank_by = at_once(view(table.as_it_stood(copy, moment, sealed_histories(config, copy))))
    except NoSuchLadder as missing:
        print_standings([], output)
        if output == "table" and with_store(config, Store.ladders):
            note(f"Note: {missing}")
        return
    if not rows and output == "table" and (at or players or group or tier):
        print_lines("No player matches.")
    else:
        print_standings(rows, output, top, rank_by, wide=wide)


@click.command()
@ladder_option
@result_format
@click.pass_obj
def solve(config: Config, ladder: str, output: str) -> None:
    """Solve a live ladder now, and wait until the rater has its targets."""
    from ladderline.cli.sending import with_client
    from ladderline.pipeline.client.client import Client
    from ladderline.pipeline.client.ladders import Ladders
    from ladderline.pipeline.files.grid import counted
    from ladderline.schemas.events import Solve
    from ladderline.workers.solver import solve_now

    async def work(client: Ladders) -> list[Solve]:
        assert isinstance(client, Client)
        await client.check_can_command(ladder)
        with progress("Solving"):
            return await solve_now(client.store, client.broker, ladder)

    held = held_file(config, ladder)
    parts = held.solve() if held else with_client(config, ladder, work, patient=True)
    corrected = sum(len(part.corrections.player) for part in parts)
    result = {"ladder": ladder, "matches": parts[0].matches, "corrected": corrected}
    if output == "json":
        print_json(result)
    else:
        matches = counted(parts[0].matches, "match", "matches")
        print_lines(f"Solved {matches}, and set the targets of {counted(corrected, 'player')}.")


@click.command()
@click.argument("topic", type=click.Choice(_TOPICS))
@click.option("--from-start", is_flag=True, help="Begin with the oldest record, and not the next one.")
@click.option("--follow/--no-follow", default=True, help="With --no-follow, print what is there and stop.")
@click.option("--ladder", help="Only this ladder's records.")
@click.option("--count", type=click.IntRange(min=1), help="Stop after this many.")
@click.option("--keys", is_flag=True, help="Wrap each value with its key, partition and offset.")
@click.option("--format", "output", type=click.Choice(["table", "json"]), default="json", show_default=True)
@click.pass_obj
def tail(
    config: Config,
    topic: str,
    from_start: bool,
    follow: bool,
    ladder: str | None,
    count: int | None,
    keys: bool,
    output: str,
) -> None:
    """Print a topic's records as they arrive, one line each."""
    import asyncio
    from contextlib import aclosing, suppress

    from ladderline.cli.text.records import ladder_of, line_for
    from ladderline.pipeline.broker.broker import open_reader

    async def work() -> None:
        left = count
        async with open_reader(config) as reader:
            ends = await reader.ends(topic)
            starts = await reader.starts(topic) if from_start or not follow else ends
            async with aclosing(reader.read(topic, starts, None if follow else ends)) as runs:
                async for records in runs:
                    shown = [record for record in records if ladder is None or ladder_of(record) == ladder][
                        :left
                    ]
                    write(line_for(record, output, with_key=keys) for record in shown)
                    if left is not None and (left := left - len(shown)) == 0:
                        return

    with suppress(KeyboardInterrupt):
        asyncio.run(work())


@click.command()
@ladder_option
@click.option("--player", help="Only commands that named this player.")
@click.option("--match", "match_id", metavar="MATCH_ID", help="Only commands that named this match.")
@list_format
@click.pass_obj
def audit(config: Config, ladder: str, player: str | None, match_id: str | None, output: str) -> None:
    """List the commands that a ladder has applied, oldest first.

    The audit does not record who sent a command, so say that in its --reason.
    """
    from ladderline.pipeline.views import accounts
    from ladderline.schemas.operating import AuditEntry

    entries = [
        entry
        for entry in view_live(config, ladder, accounts.audit)
        if player in (None, *entry.players) and match_id in (None, *entry.match_ids)
    ]
    for entry in entries if output == "table" else ():
        for named in (entry.players, entry.match_ids):
            if len(named) > 3:
                named[2:] = [f"and {len(named) - 2:,} more"]
    print_rows(entries, output, AuditEntry.__struct_fields__, empty="No command to show.")
