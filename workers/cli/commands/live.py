"""`standings`, `solve` and `tail`: looking at a running pipeline."""

import click

from schemas.config import Config
from workers.cli.options import ladder_option, list_format, result_format
from workers.cli.output import print_lines, print_result, write
from workers.cli.progress import progress
from workers.cli.servers import read_ladder, with_servers
from workers.cli.standings_table import print_standings, top_option

_TOPICS = ["matches", "rating-changes", "ratings", "policies", "rejects", "homes"]


@click.command()
@ladder_option
@top_option
@list_format
@click.pass_obj
def standings(config: Config, ladder: str, top: int | None, output: str) -> None:
    """Print a live ladder, best first."""
    from pipeline.store.reader import StoredLadder

    print_standings(read_ladder(config, ladder, StoredLadder.standings) or [], output, top)


@click.command()
@ladder_option
@result_format
@click.pass_obj
def solve(config: Config, ladder: str, output: str) -> None:
    """Solve a live ladder now, and wait until its corrections are applied."""
    from workers.solver import solve_now

    with progress("Solving"):
        parts = with_servers(config, lambda store, broker: solve_now(store, broker, ladder))
    corrected = sum(len(part.corrections.player) for part in parts)
    result = {"ladder": ladder, "matches": parts[0].matches, "corrected": corrected}
    if output == "json":
        print_result(result, output)
    else:
        print_lines(f"Solved {result['matches']:,} matches, and corrected {result['corrected']:,} players.")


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

    from pipeline.broker.broker import open_reader
    from workers.cli.record_lines import ladder_of, line_for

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


COMMANDS = [standings, solve, tail]
