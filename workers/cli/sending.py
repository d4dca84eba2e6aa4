"""Appends many events to a ladder's log and waits for them, showing progress."""

from collections.abc import Iterable
from itertools import islice

from pipeline.broker.broker import Broker, Receipt
from pipeline.store.store import Store
from schemas.events import Event
from workers.cli.progress import progress
from workers.delivery import wait_until_rated

_EVENTS_A_SEND = 5_000


async def send_events(broker: Broker, ladder: str, events: Iterable[Event], total: int) -> Receipt:
    receipt, unsent = Receipt(ladder, await broker.partition_for(ladder), 0), iter(events)
    with progress("Publishing", total) as bar:
        while run := list(islice(unsent, _EVENTS_A_SEND)):
            receipt = await broker.append(ladder, run, receipt.partition)
            bar.advance(len(run))
    return receipt


async def wait_for(store: Store, broker: Broker, receipt: Receipt) -> None:
    with progress("Waiting for the rater") as bar:

        def show(left: int) -> None:
            total = max(bar.total or 0, left)
            bar.update(total - left, total)

        await wait_until_rated(store, broker, receipt, on_progress=show)
