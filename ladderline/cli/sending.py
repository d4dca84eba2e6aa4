"""Appends many events to a ladder's log and waits for them, showing progress."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice

import msgspec

from ladderline.cli.output import note
from ladderline.cli.progress import progress
from ladderline.cli.typos import no_ladder
from ladderline.pipeline.broker.broker import Broker, Receipt
from ladderline.pipeline.broker.topics import MATCHES
from ladderline.pipeline.client.delivery import PATIENCE_SECONDS, NotRatedYet, wait_until_rated
from ladderline.pipeline.ladder.ladder import TABLES, Ladder
from ladderline.pipeline.ladder.snapshots import mend
from ladderline.pipeline.store.reader import StoredLadder
from ladderline.pipeline.store.store import Store
from ladderline.pipeline.sync.parts import C, in_parts
from ladderline.schemas.decoding import decode_event
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Event
from ladderline.workers.monitoring.presence import Presence

_EVENTS_A_SEND = 5_000
# How long a rater may stand still before a command goes ahead with what Redis holds.
_CATCH_UP_SECONDS = {True: 10.0, False: 2.0}


async def send_events(broker: Broker, ladder: str, events: Iterable[Event], total: int) -> Receipt:
    receipt, unsent = Receipt(ladder, await broker.partition_for(ladder), 0), iter(events)
    with progress("Publishing", total) as bar:
        while run := list(islice(unsent, _EVENTS_A_SEND)):
            receipt = await broker.append(ladder, run, receipt.partition)
            bar.advance(len(run))
    return receipt


@contextmanager
def waiting() -> Iterator[Callable[[int], None]]:
    """Gives a function to tell how many records are left."""
    with progress("Waiting for the rater") as bar:

        def show(left: int) -> None:
            total = max(bar.total or 0, left)
            bar.update(total - left, total)

        yield show


async def wait_for(
    store: Store, broker: Broker, receipt: Receipt, patience: float = PATIENCE_SECONDS
) -> None:
    with waiting() as show:
        await wait_until_rated(store, broker, receipt, patience=patience, on_progress=show)


async def catch_up(store: Store, broker: Broker, ladder: str, *, patient: bool) -> None:
    """Lets the rater finish what was sent before, so that what follows is checked against all of it."""
    partition = await broker.partition_for(ladder)
    if patient or ladder in broker.homes.known:
        receipt = Receipt(ladder, partition, (await broker.ends(MATCHES))[partition])
        try:
            await wait_for(store, broker, receipt, _CATCH_UP_SECONDS[patient])
        except NotRatedYet:
            note("No rater is keeping up, so this is checked only against what has been rated so far.")


async def remark_if_no_rater(store: Store) -> None:
    """Or a wait would look like a hang, and a send like a rating."""
    if all(worker.role != "rater" for worker in await Presence(store).running()):
        note("No rater is running, so nothing is rated until `ladderline worker rater` starts.")


def check_key(broker: Broker) -> None:
    """Call it after `catch_up`, and before sending any record but a match."""
    if broker.homes.signing and not broker.config.commands.key:
        raise InputError(
            "this installation takes only signed commands; set [commands] key to the raters' key"
        )


async def load_copy(store: Store, name: str, tables: Collection[str] | None = None) -> Ladder | None:
    """Of some tables; or by default of all, with skills and counts that are those of its history."""

    async def load(stored: StoredLadder) -> tuple[Ladder, bool]:
        copy, after = await stored.load(tables or TABLES.keys()), await store.ladder(name)
        return copy, after is not None and after.summary == stored.summary

    with progress("Reading the ladder"):
        if (loaded := await store.read(name, load)) is None:
            return None
        copy, held_still = loaded
        if tables is None and not held_still:
            mend(copy)
    return copy


def checked_parts(command: C, now_ms: int) -> list[C]:
    """The command, cut to fit. Raises InputError if the rater could not read a part."""
    try:
        parts = in_parts(command)
        for part in parts:
            decode_event(msgspec.json.encode(part), now_ms)
    except UnicodeEncodeError:
        raise InputError("an argument is not UTF-8") from None
    return parts


async def existing_copy(store: Store, name: str, tables: Collection[str] | None = None) -> Ladder:
    if (copy := await load_copy(store, name, tables)) is None:
        raise no_ladder(name, await store.ladders())
    return copy
