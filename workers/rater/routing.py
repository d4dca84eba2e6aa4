"""Sorts a partition's records: for a ladder here, for a ladder's home elsewhere, or for `rejects`."""

import time
from collections import defaultdict
from itertools import islice
from typing import NamedTuple

from aiokafka import ConsumerRecord

from ladderline.pipeline.broker.broker import Broker
from ladderline.pipeline.broker.homes import Home
from ladderline.pipeline.broker.sender import Record
from ladderline.pipeline.broker.signatures import check_key, sign
from ladderline.pipeline.broker.topics import MATCHES
from ladderline.pipeline.client.entries import UNSTAMPED, Refusal, decode_records
from ladderline.pipeline.ladder.log import Entry
from ladderline.pipeline.ladder.state.documents import ENGINE
from ladderline.schemas import limits
from ladderline.schemas.events import Match
from ladderline.workers.rater.reading import Reading


class Routes(NamedTuple):
    to_rate: dict[str, list[Entry]]  # by ladder, leaving out what Redis has already
    to_forward: dict[tuple[str, int], list[Record]]  # by topic and partition
    to_reject: list[Refusal]


async def find_routes(reading: Reading, records: list[ConsumerRecord], start: int, end: int) -> Routes:
    """For the records from offset `start` to `end`. A ladder with no home is given this partition."""
    homes = reading.broker.homes
    entries, refusals = await _decoded(reading.broker, records)
    by_ladder = defaultdict(list)
    for entry in entries:
        by_ladder[entry.event.ladder].append(entry)
    stamped = {
        name: [entry for entry in theirs if entry.timestamp != UNSTAMPED]
        for name, theirs in by_ladder.items()
    }
    if homeless := {name: theirs for name, theirs in stamped.items() if theirs and name not in homes.known}:
        await _claim_homes(reading, homeless)

    routes = Routes({}, defaultdict(list), refusals)
    for name, every in by_ladder.items():
        home = homes.known.get(name)
        is_here = not home or home.partition == reading.number
        theirs = stamped[name] if is_here else []
        if len(theirs) < len(every):
            going = [entry for entry in every if not is_here or entry.timestamp == UNSTAMPED]
            forwarded, too_large = _forwarded(
                reading.broker, [entry for entry in going if entry.offset >= reading.published]
            )
            routes.to_forward[MATCHES, home.partition if home else reading.number] += forwarded
            refusals += too_large
        if (since := home.since if home else end) > start:
            reason = f"ladder: there can be {limits.LADDERS:,} ladders"
            refusals += [Refusal(name, e.offset, e.raw, reason) for e in theirs if e.offset < since]
        since = max(since, reading.stored.get(name, 0))
        if new := [entry for entry in theirs if entry.offset >= since]:
            routes.to_rate[name] = new
    return routes


async def _decoded(broker: Broker, records: list[ConsumerRecord]) -> tuple[list[Entry], list[Refusal]]:
    """A signature counts only once `homes` has been read for revocations, after its record was."""
    commands, homes = broker.config.commands, broker.homes
    known, (entries, refusals) = homes.signing, decode_records(records, commands, homes)
    if commands.key and any(type(entry.event) is not Match for entry in entries):
        check_key(commands, signing := await homes.signing_now())
        if signing != known:
            return decode_records(records, commands, homes)
    return entries, refusals


async def _claim_homes(reading: Reading, ladders: dict[str, list[Entry]]) -> None:
    """Claims this partition for as many of the ladders as the limit on ladders leaves room for."""
    broker, homes, published, starts = reading.broker, reading.broker.homes, reading.published, {}
    await homes.refresh()
    reading.check_homes()
    # A record that once found no room is not let in by a later deletion.
    was_full = len(homes.known) >= limits.LADDERS
    for name, entries in ladders.items():
        if name not in homes.known and not (was_full and entries[-1].offset < published):
            starts[name] = max(published, entries[0].offset) * was_full
    if wanted := list(islice(starts.items(), homes.room)):
        width, settings_for = await broker.output_partitions(), broker.config.settings_for
        await homes.claim(
            [Home(name, reading.number, width, settings_for(name), ENGINE, since) for name, since in wanted]
        )
        reading.check_homes()
        reading.begun.update(name for name, _ in wanted)


def _forwarded(broker: Broker, entries: list[Entry]) -> tuple[list[Record], list[Refusal]]:
    """Each keeps its timestamp, to be judged at home as it was here, unless the topic might refuse it."""
    records, refusals, limit, now = [], [], broker.sender.limit(MATCHES), 1000 * time.time()
    for entry in entries:
        ladder, sent_at = entry.event.ladder, entry.timestamp if 0 < entry.timestamp <= now else None
        headers = () if type(entry.event) is Match else sign(broker.config.commands, entry.raw)
        if (record := Record(ladder.encode(), entry.raw, headers, sent_at)).size <= limit:
            records.append(record)
        else:  # it came compressed, and cannot go on
            reason = f"the record is {record.size:,} bytes, and its topic takes {limit:,}"
            refusals.append(Refusal(ladder, entry.offset, entry.raw, reason))
    return records, refusals
