"""Where a rater starts to read a partition, once Redis and Kafka have been brought to agree."""

from collections.abc import Callable

from ladderline.pipeline.broker.signatures import check_key
from ladderline.pipeline.store.marks import Mark, Marks
from ladderline.pipeline.store.store import Checkpoint, Offsets
from ladderline.schemas.errors import ServiceError
from ladderline.workers.rater.losses import LogCheck, recover
from ladderline.workers.rater.reading import Reading
from ladderline.workers.rater.upgrading import upgrade_ladders


async def find_start(
    reading: Reading,
    log_check: LogCheck,
    marks: Marks,
    reached: dict[str, int],
    progressed: Callable[[], None],
) -> tuple[int, dict[str, Offsets]]:
    """Gives the offset to read from: the checkpoint's, or earlier if a ladder is missing or behind.

    Also gives the offsets of the partition's ladders in Redis, which are in today's format by then.
    `reached` has what those were when this rater last read the partition, if that reading has just failed.
    """
    broker, store, homes, number = reading.broker, reading.store, reading.broker.homes, reading.number
    await store.raise_format()
    await reading.repairs.run(broker.sender)  # before the ladders move on, most doubts cost nothing
    check_key(broker.config.commands, await homes.signing_now())
    reading.check_homes()
    await store.list_all(homes.known.keys() - homes.vacant)
    await marks.load()
    await _follow_any_loss(reading, log_check, marks, progressed)
    checkpoint = await store.checkpoint(number)
    reading.published, reading.first_end = await reading.committed(), await reading.end()
    await _hold_readers_if_behind(reading, log_check, marks, checkpoint, reached)

    offsets = await store.offsets(checkpoint.ladders)
    stored = reading.stored = {name: offset.stored for name, offset in offsets.items()}
    start = min([checkpoint.offset, *(at for name, at in stored.items() if at < checkpoint.ladders[name])])
    start = max(start, reading.archived_to)
    if start < (first := await reading.beginning()):
        raise ServiceError(
            f"Redis needs partition {number} of {reading.which.topic} from offset {start}, and Kafka has it "
            f"only from {first}; "
            + ("set archive.url" if first <= homes.archived_to(number) else "restore a later backup of Redis")
        )
    if await upgrade_ladders(reading, number, start, checkpoint.offset, progressed):
        offsets = await store.offsets(checkpoint.ladders)
        stored.update((name, offset.stored) for name, offset in offsets.items())
    return start, offsets


async def _follow_any_loss(
    reading: Reading, log_check: LogCheck, marks: Marks, progressed: Callable[[], None]
) -> None:
    """Brings Redis and the group's offset back to the log, if either has read records that it lacks."""
    store, number = reading.store, reading.number
    read_to = max(
        (await store.checkpoint(number)).offset,
        await reading.committed(),
        *(at.stored for at in (await store.offsets(reading.own_ladders())).values()),
    )
    if read_to > await reading.end():  # no record has this digest, so regrowth cannot hide it
        await marks.add(Mark(read_to - 1, bytes(8)))
    if not await log_check.holds(number, marks):
        first = await reading.beginning()
        whole_to = max(await log_check.whole_to(number, marks), min(first, reading.archived_to))
        await recover(reading.which, whole_to, reading.consumer, reading.broker, store, progressed)
        await marks.cut(whole_to)


async def _hold_readers_if_behind(
    reading: Reading, log_check: LogCheck, marks: Marks, checkpoint: Checkpoint, reached: dict[str, int]
) -> None:
    """If Redis has gone back to a backup, no one reads the partition's ladders until they catch up."""
    offsets = await reading.store.offsets(reading.own_ladders())
    marked = max(marks.end, checkpoint.offset)  # nothing is published before it is marked
    has_fallen = any(at.stored < reached.get(name, 0) for name, at in offsets.items())
    if has_fallen or await log_check.has_records(reading.number, marked, reading.published):
        vacant = reading.broker.homes.vacant
        await reading.store.mark_refilling(
            {name: at for name, at in offsets.items() if at.stored or name not in vacant}
        )
