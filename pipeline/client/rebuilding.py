"""Reads a ladder's log again for a `rebuild`: the rater's real one, and a dry run."""

import asyncio
from collections.abc import Callable
from typing import NamedTuple, NoReturn

from aiokafka import ConsumerRecord

from ladderline.pipeline.broker.broker import Broker, open_reader
from ladderline.pipeline.broker.signatures import HEADER
from ladderline.pipeline.broker.topics import MATCHES
from ladderline.pipeline.client.entries import decode_records
from ladderline.pipeline.ladder.commands.apply import Handler
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.ladder.rebuild import Rebuilding
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Command, Rebuild


class Rebuilt(NamedTuple):
    handler: Handler  # for the command; it refuses if the log is not whole
    unverified: set[str]  # ids of commands that the ladder applied, which this config's keys cannot check


async def read_again(
    broker: Broker, ladder: Ladder, command: Rebuild, end: int, on_progress: Callable[[int], None]
) -> Rebuilt:
    """Makes the ladder anew from the records before the offset `end`. `on_progress` is given offsets."""
    homes = broker.homes
    home = homes.known.get(ladder.name)
    async with open_reader(broker.config) as reader:
        if home is None or (await reader.starts(MATCHES))[home.partition]:
            return Rebuilt(_refuse, set())
        rebuilding = Rebuilding(ladder, command, home.settings, home.engine)
        unread = set(ladder.command_fingerprints)

        def feed(records: list[ConsumerRecord]) -> bool:
            entries, refusals = decode_records(records, broker.config.commands, homes.signing, homes.handover)
            own = [entry for entry in entries if entry.event.ladder == ladder.name]
            rebuilding.feed(own)
            unread.difference_update(e.event.command_id for e in own if isinstance(e.event, Command))
            return any(refusal.reason.startswith(HEADER) for refusal in refusals)

        signature_failed = False
        async for records in reader.read(MATCHES, {home.partition: home.since}, {home.partition: end}):
            signature_failed |= await asyncio.to_thread(feed, records)
            on_progress(records[-1].offset)
    return Rebuilt(rebuilding.take_over, unread if signature_failed else set())


def _refuse(_ladder: Ladder, _command: Rebuild) -> NoReturn:
    raise InputError("ladder: Kafka no longer has the start of its log, so it cannot be rebuilt")
