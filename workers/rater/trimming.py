"""Finds how much of a partition the archive stands for, which a refill can skip and Kafka can drop."""

from collections.abc import Callable
from contextlib import aclosing

from ladderline.pipeline.broker.homes import Archived
from ladderline.pipeline.broker.topics import trim_log
from ladderline.pipeline.client.entries import read_entries
from ladderline.pipeline.ladder.log import Entry
from ladderline.pipeline.store.sealing import SealingBacklog
from ladderline.schemas.errors import ServiceError
from ladderline.schemas.events import Match
from ladderline.workers import metrics
from ladderline.workers.rater.reading import Reading


class Trimmer:
    def __init__(self, reading: Reading, partition: int) -> None:
        self._reading, self._partition = reading, partition
        self._broker, self._homes = reading.broker, reading.broker.homes
        self._done_for: object = None

    async def advance(self, is_open: Callable[[], bool]) -> None:
        """Claims on `homes` how far the archive stands for the log, and with `trim_log` trims it to there.

        The log is read on from the last such claim, and only if there is a new snapshot.
        """
        homes, partition, config = self._homes, self._partition, self._broker.config
        own = [each for name, each in homes.snapshots.items() if self._is_at_home(name)]
        end = min(max((snapshot.offset for snapshot in own), default=0), self._reading.published)
        if not own or (occasion := (own, end)) == self._done_for:
            return
        start = homes.archived_to(partition)
        async with aclosing(read_entries(self._broker, partition, start, end)) as runs:
            async for entries, _ in runs:
                if needed := next(filter(self._is_needed, entries), None):
                    end = needed.offset
                    break
                if not is_open():
                    return
        if end > start:
            await homes.claim(
                [Archived(partition, end)], replacing=Archived(partition, start) if start else None
            )
        backlog, subject = SealingBacklog(self._reading.store), f"partition {partition} of matches"
        try:
            if config.archive.trim_log and (offset := homes.archived_to(partition)):
                await trim_log(config.kafka, partition, offset)
        except ServiceError as error:
            metrics.ARCHIVE_FAILURES.inc()
            await backlog.fail(subject, f"cannot trim the log: {error}", 0)
        else:
            await backlog.finish(subject)
            self._done_for = occasion

    def _is_at_home(self, ladder: str) -> bool:
        return (home := self._homes.known.get(ladder)) is not None and home.partition == self._partition

    def _is_needed(self, entry: Entry) -> bool:
        """Whether the log must be kept from this entry on.

        It must if no snapshot covers the entry, or if the entry is its ladder's first unsealed match.
        """
        name, event = entry.event.ladder, entry.event
        if not self._is_at_home(name) or entry.offset < self._homes.known[name].since:
            return False  # it was forwarded, or refused
        if (snapshot := self._homes.snapshots.get(name)) is None or entry.offset >= snapshot.offset:
            return True
        return type(event) is Match and event.match_id == snapshot.first_kept
