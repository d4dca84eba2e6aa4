"""`publish`: sends a history to the `matches` topic."""

from typing import TYPE_CHECKING

import click

from schemas.config import Config
from workers.cli.inputs import Files, history_files
from workers.cli.options import ladder_option
from workers.cli.output import note
from workers.cli.servers import with_servers

if TYPE_CHECKING:
    from pipeline.broker.broker import Broker
    from pipeline.store.store import Store


@click.command()
@history_files()
@ladder_option
@click.option("--wait", is_flag=True, help="Return once the matches are rated.")
@click.pass_obj
def publish(config: Config, files: Files, ladder: str, wait: bool) -> None:
    """Send a history of matches to a live ladder. Those that it already has change nothing."""
    from workers.cli.sending import send_events, wait_for

    history = files.history()

    async def work(store: "Store", broker: "Broker") -> None:
        receipt = await send_events(broker, ladder, history.events(ladder), len(history))
        if wait:
            await wait_for(store, broker, receipt)

    with_servers(config, work)
    note(f"Published {len(history):,} matches.")


COMMANDS = [publish]
