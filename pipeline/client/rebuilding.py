"""Reads a ladder's log again for a `rebuild`: the rater's real one, and a dry run."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, NoReturn

from ladderline.pipeline.broker.broker import Broker, open_reader
from ladderline.pipeline.broker.signatures import HEADER
from ladderline.pipeline.broker.topics import MATCHES
from ladderline.pipeline.client.archiving import with_archive
from ladderline.pipeline.client.entries import read_entries
from ladderline.pipeline.client.upgrades import LoggedUpgrades
from ladderline.pipeline.ladder.commands.apply import Handler
from ladderline.pipeline.ladder.log import Entry
from ladderline.pipeline.ladder.rebuild import read_into, rebuild_in_place, take_over
from ladderline.pipeline.ladder.state.documents import ENGINE
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.ladder.upgrades.earlier import EarlierLadder
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Command, Rebuild


class Rebuilt(NamedTuple):
    handler: Handler  # for the command; it refuses if the log is not whole
    unverified: set[str]  # ids of commands that the ladder applied, which this config's keys cannot check


async def read_again(broker: Broker, ladder: Ladder, end: int, on_progress: Callable[[int], None]) -> Rebuilt:
    """Makes the ladder anew from the records before the offset `end`. `on_progress` is given offsets.

    Once any of its matches is sealed, or of its records trimmed, the archive and its history serve instead.
    """
    homes = broker.homes
    if (home := homes.known.get(ladder.name)) is None:
        return Rebuilt(_refuse, set())
    async with open_reader(broker.config) as reader:
        first = (await reader.starts(MATCHES))[home.partition]
    await homes.refresh()
    if ladder.notes.sealed or (first and ladder.name in homes.snapshots):
        return Rebuilt(with_archive(rebuild_in_place, broker.config, lambda: on_progress(end)), set())
    if first > homes.archived_to(home.partition):
        return Rebuilt(_refuse, set())
    unread, signature_failed = set(ladder.command_fingerprints), False

    async def read(start: int, stop: int, apply: Callable[[list[Entry]], object]) -> None:
        nonlocal signature_failed
        async for entries, refusals in read_entries(broker, home.partition, start, stop):
            own = [entry for entry in entries if entry.event.ladder == ladder.name]
            await asyncio.to_thread(apply, own)
            unread.difference_update(e.event.command_id for e in own if isinstance(e.event, Command))
            signature_failed |= any(refusal.reason.startswith(HEADER) for refusal in refusals)
            on_progress(entries[-1].offset if entries else start)

    fresh, start = Ladder.new(ladder.name, home.settings), home.since
    if home.engine < ENGINE:
        if not (
            upgrade := (await LoggedUpgrades(broker, home.partition).find([ladder.name])).get(ladder.name)
        ):
            return Rebuilt(_refuse, unread)  # its record cannot be verified
        earlier = EarlierLadder.new(ladder.name, home.settings, home.engine)
        await read(start, start := max(start, upgrade.offset), earlier.read)
        await asyncio.to_thread(upgrade.apply, earlier, lambda: on_progress(start))
        fresh = earlier.ladder
        unread.discard(upgrade.id)
    await read(start, end, partial(read_into, fresh))
    return Rebuilt(partial(take_over, fresh), unread if signature_failed else set())


def _refuse(_ladder: Ladder, _command: Rebuild) -> NoReturn:
    raise InputError("ladder: Kafka no longer has the start of its log, so it cannot be rebuilt")
