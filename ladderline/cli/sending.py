"""The client's steps, with the progress and the remarks that a terminal shows."""

from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

from ladderline.cli.output import note
from ladderline.cli.progress import progress
from ladderline.cli.servers import held_file, with_servers, with_store
from ladderline.pipeline.broker.broker import Broker, Receipt
from ladderline.pipeline.client import copies
from ladderline.pipeline.client.client import Client
from ladderline.pipeline.client.ladders import Ladders
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.store.store import Store
from ladderline.pipeline.views.source import at_once
from ladderline.schemas.config import Config
from ladderline.schemas.events import Command, Event
from ladderline.workers.monitoring.presence import Presence

T = TypeVar("T")


class _TerminalClient(Client):
    async def send(self, ladder: str, events: Iterable[Event | Command], total: int) -> Receipt:
        """Says if no rater is running, or else a wait would look like a hang, and a send like a rating."""
        if all(worker.role != "rater" for worker in await Presence(self.store).running()):
            note("No rater is running, so nothing is rated until `ladderline worker rater` starts.")
        return await super().send(ladder, events, total)


def with_client(
    config: Config,
    ladder: str,
    work: Callable[[Ladders], Awaitable[T]],
    *,
    patient: bool,
    may_be_new: bool = True,
) -> T:
    """Runs `work` once the rater has finished what was sent to the ladder before."""
    if held := held_file(config, ladder, may_be_new=may_be_new):
        return at_once(work(held))

    async def run(store: Store, broker: Broker) -> T:
        client = _TerminalClient(store, broker, progress)
        if not await client.catch_up(ladder, patient=patient):
            note("No rater is keeping up, so this is checked only against what has been rated so far.")
        return await work(client)

    return with_servers(config, run)


def existing_copy(config: Config, ladder: str) -> Ladder:
    with progress("Reading the ladder"):
        if held := held_file(config, ladder):
            return at_once(held.copy(ladder, None, may_be_new=False))
        return with_store(config, lambda store: copies.existing_copy(store, ladder))
