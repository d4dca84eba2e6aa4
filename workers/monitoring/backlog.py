"""How far the raters are behind, judged from Kafka and Redis alone, so that it is known when none runs."""

import time

from ladderline.pipeline.broker.broker import open_reader
from ladderline.pipeline.broker.reading import Reader
from ladderline.pipeline.broker.topics import MATCHES
from ladderline.pipeline.store.store import Store
from ladderline.schemas.config import Config
from ladderline.schemas.status import Backlog

_LOOK_AHEAD = 100  # offsets; transaction markers take some, and hold no record


async def backlogs(store: Store, config: Config) -> list[Backlog]:
    async with open_reader(config, uncommitted=True) as reader, open_reader(config) as as_raters_do:
        ends = await reader.ends(MATCHES)  # first, so that what arrives in between does not look held
        readable = await as_raters_do.ends(MATCHES)
        done = {number: (await store.checkpoint(number)).offset for number in ends}
        sent_at = await _first_timestamps(reader, done, ends)
    now = time.time()
    return [
        Backlog(
            partition=number,
            records=max(0, end - done[number]),
            age_seconds=max(0.0, round(now - sent_at[number] / 1000, 3)) if number in sent_at else 0.0,
            held=max(0, end - readable.get(number, end)),
        )
        for number, end in sorted(ends.items())
    ]


async def _first_timestamps(reader: Reader, done: dict[int, int], ends: dict[int, int]) -> dict[int, int]:
    sent_at: dict[int, int] = {}
    if waiting := [number for number, end in ends.items() if done[number] < end]:
        kept = await reader.starts(MATCHES)
        starts = {number: max(done[number], kept[number]) for number in waiting}
        stops = {number: min(ends[number], start + _LOOK_AHEAD) for number, start in starts.items()}
        async for records in reader.read(MATCHES, starts, stops):
            if records[0].timestamp >= 0:
                sent_at.setdefault(records[0].partition, records[0].timestamp)
    return sent_at
