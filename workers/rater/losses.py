"""Notices that a partition of `matches` has lost records that were rated, and brings Redis back to it."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import aclosing

from aiokafka import AIOKafkaConsumer, TopicPartition

from ladderline.pipeline.broker.broker import Broker
from ladderline.pipeline.broker.homes import Loss
from ladderline.pipeline.broker.reading import Reader
from ladderline.pipeline.broker.topics import MATCHES
from ladderline.pipeline.client.archiving import archive_of
from ladderline.pipeline.store.marks import Mark, Marks, digest_of
from ladderline.pipeline.store.outbox import outbox_entries
from ladderline.pipeline.store.store import Checkpoint, Store
from ladderline.pipeline.store.writer import LadderWriter
from ladderline.schemas.errors import ServiceError
from ladderline.schemas.events import Settle
from ladderline.workers.monitoring.remarks import remark
from ladderline.workers.rater import outputs
from ladderline.workers.rater.rescue import Rescue, load_whole

_log = logging.getLogger(__name__)


class LogCheck:
    """Looks back at `matches` for all of a rater's partitions, which take turns at one reader."""

    def __init__(self, reader: Reader) -> None:
        self._reader, self._turn = reader, asyncio.Lock()

    async def holds(self, partition: int, marks: Marks) -> bool:
        """Whether the partition still has every record that raters have read from it."""
        if await self._missing(partition, due := marks.to_check()):
            return False
        await marks.confirm(due)
        return True

    async def whole_to(self, partition: int, marks: Marks) -> int:
        """An offset before which the partition has lost nothing."""
        missing = await self._missing(partition, marks.all)
        sound = marks.all[: marks.all.index(missing[0])] if missing else marks.all
        return sound[-1].offset + 1 if sound else 0

    async def has_records(self, partition: int, start: int, end: int) -> bool:
        """Whether any lies between the offsets, where there may be only transactions' markers."""
        if start >= end:
            return False
        async with self._turn:
            start = max(start, (await self._reader.starts(MATCHES))[partition])
            async with aclosing(self._reader.read(MATCHES, {partition: start}, {partition: end})) as runs:
                return bool(await anext(runs, None))

    async def _missing(self, partition: int, marks: list[Mark]) -> list[Mark]:
        """Those whose records are gone or are other records, but for any that have only expired."""
        if not marks:
            return []
        async with self._turn:
            reader = self._reader
            first, end = (await reader.starts(MATCHES))[partition], (await reader.ends(MATCHES))[partition]
            records = await reader.pick(
                MATCHES, partition, {m.offset for m in marks if first <= m.offset < end}
            )
        found = {record.offset: digest_of(record.timestamp, record.value) for record in records}
        return [mark for mark in marks if mark.offset >= first and found.get(mark.offset) != mark.digest]


async def recover(
    which: TopicPartition,
    whole_to: int,
    consumer: AIOKafkaConsumer,
    broker: Broker,
    store: Store,
    progressed: Callable[[], None],
) -> None:
    """Saves and drops each ladder that Redis has past the offset `whole_to`, so that it is refilled.

    All from that offset on is then published under a higher epoch. If this is cut short, the loss is found
    again, since the caller cuts the partition's marks only afterwards.
    """
    number, homes, listed = which.partition, broker.homes, await store.ladders()
    await homes.refresh()
    own = [name for name, home in homes.known.items() if home.partition == number]
    offsets = await store.offsets({*own, *(name for name in listed if name not in homes.known)})
    ahead = [name for name, at in offsets.items() if at.stored > (whole_to if name in homes.known else 0)]
    has_archive, first = bool(broker.config.archive.url), (await consumer.beginning_offsets([which]))[which]
    if ahead and first > has_archive * homes.archived_to(number):
        raise ServiceError(
            f"partition {number} of {which.topic} has lost records from about offset {whole_to}, and has "
            f"none before {first} to rate again; export each ladder, then restore an older backup of Redis"
        )

    rescue = Rescue(broker.config.rater)
    writers: dict[str, LadderWriter] = {}
    players: dict[str, list[str]] = {}
    # Consumers may have seen an epoch that Redis has lost too. None rises as fast as the minutes pass.
    epoch = max(int(time.time() // 60), homes.least_epoch(number, 2**63) + 1)
    for name in ahead:
        writers[name] = LadderWriter(store, name)
        if ladder := await writers[name].take_over_with(load_whole):
            await asyncio.to_thread(rescue.save, ladder)
            epoch, players[name] = max(epoch, ladder.progress.epoch + 1), ladder.roster.ids
            if has_archive and (ladder.notes.sealed or name in homes.snapshots):
                # The log alone may no longer make it, and the snapshot that `homes` names may be an old one.
                snapshot = await asyncio.to_thread(archive_of(broker.config, name).write_snapshot, ladder)
                await homes.claim([snapshot], replacing=homes.snapshots.get(name))
        progressed()
    _report(which, whole_to, epoch, rescue)

    await homes.claim([Loss(number, whole_to, (await broker.ends(MATCHES))[number], epoch)])
    # A settlement of nothing takes a ladder into the new epoch, even if it gets no other record.
    await asyncio.gather(*(broker.append(name, [Settle(ladder=name, through="loss")]) for name in own))
    if (await consumer.committed(which) or 0) > whole_to:
        await consumer.commit({which: whole_to})
    # A ladder that is behind its entry, as one is once it is dropped, is read from the start.
    had = await store.checkpoint(number)
    reached = {name: max(offsets[name].stored, had.ladders.get(name, 0)) for name in own}
    entries = {name: max(1, min(at, whole_to)) for name, at in reached.items() if at}
    await store.save_checkpoint(number, Checkpoint(min(had.offset, whole_to), entries))
    for name, writer in writers.items():
        if home := homes.known.get(name):  # the refill sends the rows of those whom the log still has
            for parcel in outputs.parcels(outbox_entries([], players.get(name, [])), []):
                await outputs.send_outputs(broker.sender, home, *parcel)
        else:
            await store.unregister([name])
        await writer.drop()
        await store.redis.unlink(*store.keys(name).of_visitors())
        progressed()


def _report(which: TopicPartition, whole_to: int, epoch: int, rescue: Rescue) -> None:
    text = (
        f"Kafka has lost records of partition {which.partition} of {which.topic}, from about offset "
        f"{whole_to}. Its ladders now follow what is left, at epoch {epoch}"
    )
    if rescue.folder:
        text += (
            f". What Redis had is saved in {rescue.folder}: `publish` each .jsonl file there to its ladder, "
            "and send again any lost command that a .commands file lists"
        )
    _log.warning("%s", text)
    remark(text)
