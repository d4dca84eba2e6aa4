"""What a rater settles before it reads: that the first release has gone, and where today's rules begin."""

from collections.abc import Awaitable, Callable

from aiokafka import TopicPartition

from ladderline.pipeline.broker.broker import Broker
from ladderline.pipeline.broker.homes import Handover, Signing
from ladderline.pipeline.broker.topics import MATCHES
from ladderline.pipeline.ladder.formats import FORMAT
from ladderline.pipeline.store.store import Store
from ladderline.workers.monitoring.presence import Presence
from ladderline.workers.process import Process

Committed = Callable[[TopicPartition], Awaitable[int | None]]

_POLL_SECONDS = 0.5


async def outlast_old_workers(process: Process, store: Store) -> bool:
    """Waits while any runs, since it could not read what this one writes. False if told to stop."""
    said = None
    while not process.stopping.is_set():
        old = [worker for worker in await Presence(store).running() if worker.stored_format < FORMAT]
        if not old:
            return True
        named = ", ".join(f"the {worker.role} on {worker.host} (process {worker.pid})" for worker in old)
        if named != said:
            process.held_up(f"Ladderline {old[0].version} still runs, and must be stopped first: {named}")
        said = named
        await process.rest(_POLL_SECONDS)
    return False


async def note_beginnings(broker: Broker, store: Store, committed: Committed) -> None:
    """Puts on `homes` how far the log had been read by the first release, and without a key.

    So a record is judged alike whenever it is read again.
    """
    homes = broker.homes
    await homes.refresh()
    if broker.config.commands.key and homes.signing is None:
        await homes.claim([Signing(await _read_so_far(broker, store, committed))])
    had_ladders = any(home.engine == 1 for home in homes.known.values())
    if homes.handover is None and had_ladders:
        offsets = await _read_so_far(broker, store, committed)
        await homes.refresh()  # a rater claims before it reads, so without a claim none of today's had read
        if homes.handover is None:
            await homes.claim([Handover(offsets)])
    elif (had_ladders or not homes.known) and await store.format() <= 1:
        # It has run again since an upgrade, or it rejected every record and so had no ladder.
        offsets, claimed = await _read_so_far(broker, store, None), homes.handover or {}
        if await store.format() == int(had_ladders) and any(
            at > claimed.get(n, 0) for n, at in offsets.items()
        ):
            await homes.claim([Handover(offsets)])


async def _read_so_far(broker: Broker, store: Store, committed: Committed | None) -> dict[int, int]:
    """By Redis, and by the group's offsets if they are given. Those trail it, and may have expired."""
    topic, offsets = broker.config.kafka.topic_prefix + MATCHES, {}
    for number in await broker.ends(MATCHES):
        published = await committed(TopicPartition(topic, number)) if committed else 0
        offsets[number] = max(published or 0, (await store.checkpoint(number)).offset)
    for name, applied in (await store.offsets(broker.homes.known)).items():
        home = broker.homes.known[name].partition
        offsets[home] = max(offsets[home], applied.stored)
    return offsets
