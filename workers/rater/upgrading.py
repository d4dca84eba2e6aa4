"""Upgrades a partition's ladders before any of them is rated or read. Kafka holds the matches meanwhile.

It can be cut short anywhere. A ladder's record goes on the log first, and its commit comes last.
"""

import asyncio
import logging
import secrets
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from ladderline.pipeline.broker.homes import Home
from ladderline.pipeline.broker.topics import MATCHES
from ladderline.pipeline.client.entries import read_entries
from ladderline.pipeline.client.upgrades import LoggedUpgrade, LoggedUpgrades
from ladderline.pipeline.ladder.log import Entry
from ladderline.pipeline.ladder.state.documents import ENGINE, FORMAT
from ladderline.pipeline.ladder.upgrades.earlier import EarlierLadder
from ladderline.pipeline.ladder.upgrades.upgrade import kept_of, upgrade_records
from ladderline.pipeline.store.earlier import load_earlier
from ladderline.pipeline.store.outbox import outbox_entries
from ladderline.pipeline.store.writer import LadderWriter
from ladderline.schemas.errors import ServiceError
from ladderline.workers.rater import outputs
from ladderline.workers.rater.reading import Reading

_log = logging.getLogger(__name__)


class _Loaded(NamedTuple):
    home: Home
    writer: LadderWriter
    earlier: EarlierLadder
    stored: int  # the offset that Redis had it at


async def upgrade_ladders(
    reading: Reading, partition: int, start: int, dealt_with: int, progressed: Callable[[], None]
) -> bool:
    """Says whether any needed it. Redis has every record before `start`, and had dealt with more."""
    homes = reading.broker.homes
    old = {
        name: home
        for name, home in homes.known.items()
        if home.partition == partition and home.engine < ENGINE and not reading.snapshot_of(name)
    }
    old = {
        name: old[name]
        for name, offsets in (await reading.store.offsets(old)).items()
        if offsets.format < FORMAT
    }
    if not old:
        return False
    logged, earlier_end = LoggedUpgrades(reading.broker, partition), homes.earlier_end(partition)
    found = await logged.find(old)
    # A new upgrade comes after what the earlier release had published, so the rest get their messages.
    published = min(max(reading.published, dealt_with) or earlier_end, earlier_end)
    ends = {name: found[name].offset if name in found else published for name in old}

    loaded: dict[str, _Loaded] = {}
    async for entries, _ in read_entries(reading.broker, partition, start, max(ends.values())):
        by_ladder: dict[str, list[Entry]] = defaultdict(list)
        for entry in entries:
            if entry.offset < ends.get(entry.event.ladder, 0):
                by_ladder[entry.event.ladder].append(entry)
        for name, theirs in by_ladder.items():
            one = loaded[name] = loaded.get(name) or await _load(reading, old[name])
            await asyncio.to_thread(
                one.earlier.read, [e for e in theirs if e.offset >= max(one.stored, one.home.since)]
            )
        progressed()

    for name, home in old.items():
        one = loaded.pop(name) if name in loaded else await _load(reading, home)
        while name not in found:
            kept = await asyncio.to_thread(kept_of, one.earlier)
            place = secrets.token_hex(12), max(one.stored, ends[name]), reading.broker.sender.limit(MATCHES)
            await reading.broker.append(name, await asyncio.to_thread(upgrade_records, name, kept, *place))
            found = await logged.find([name])
        await _finish(reading, one, found[name], progressed)
        progressed()
    return True


async def _load(reading: Reading, home: Home) -> _Loaded:
    writer = LadderWriter(reading.store, home.ladder)
    earlier = await writer.take_over_with(load_earlier) or EarlierLadder.new(
        home.ladder, home.settings, home.engine
    )
    return _Loaded(home, writer, earlier, earlier.ladder.progress.offset)


async def _finish(
    reading: Reading, one: _Loaded, upgrade: LoggedUpgrade, progressed: Callable[[], None]
) -> None:
    home, writer, earlier, stored = one
    if stored > upgrade.offset:  # it would number its messages differently from those that are out
        raise ServiceError(
            f"Redis has a backup of ladder {home.ladder!r} that its upgrade did not start from; "
            "empty Redis, which then refills from the log"
        )
    changes = await asyncio.to_thread(lambda: outputs.encode_each(upgrade.apply(earlier, progressed)))
    is_repeated = reading.has_published(upgrade.last_part.offset + 1)
    if not is_repeated:
        unsent = [] if reading.has_published(stored) else [entry async for entry in writer.outbox()]
        for parcel in outputs.parcels([*unsent, *outbox_entries(changes, earlier.erased)], []):
            await outputs.send_outputs(reading.broker.sender, home, *parcel)
            progressed()
    # Its lane then sends every player's row, and ends the wait once it has caught up with the log.
    writer.published, writer.is_refilling = 0, is_repeated
    await writer.commit(earlier.ladder, [])
    _log.info("ladder %r is upgraded, at epoch %d", home.ladder, earlier.ladder.progress.epoch)
