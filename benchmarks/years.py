"""Steady traffic among a steady population, with an archive: what a year costs, and what ten do."""

import asyncio
import sys
import tempfile
import time
from collections.abc import Awaitable
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path
from statistics import median

import psutil
from msgspec.structs import replace

from benchmarks.workload import LADDER, servers, synthetic, worker
from ladderline.pipeline.archive.schedule import Schedule
from ladderline.pipeline.broker.broker import Broker, open_broker, open_reader
from ladderline.pipeline.broker.topics import MATCHES
from ladderline.pipeline.client.delivery import wait_until_rated
from ladderline.pipeline.rating.units import NEVER
from ladderline.pipeline.store.sealing import SealingBacklog
from ladderline.pipeline.store.store import Store, open_store
from ladderline.schemas.events import Match
from ladderline.stack.child import Child
from ladderline.stack.local import Stack

PLAYERS, MATCHES_A_YEAR, KEEP_DAYS, YEARS = 10_000, 240_000, 180, 10
STEPS_A_YEAR, TRIES = 12, 3


class Trial:
    def __init__(self, stack: Stack, store: Store, broker: Broker, running: ExitStack) -> None:
        self._stack, self._store, self._broker, self._running = stack, store, broker, running
        self._probes = 0
        self._start()

    def _start(self) -> None:
        self.rater: Child = self._running.enter_context(worker(self._stack, "rater"))

    async def play(self, matches: list[Match]) -> None:
        self._latest = matches[-1]
        await wait_until_rated(
            self._store, self._broker, await self._broker.append(LADDER, matches), patience=900
        )

    async def _probe(self) -> None:
        self._probes += 1
        await self.play([replace(self._latest, match_id=f"probe {self._probes}")])

    async def _is_archived(self) -> bool:
        await self._broker.homes.refresh()
        head, snapshot = await self._store.head(LADDER), self._broker.homes.snapshots.get(LADDER)
        due = Schedule(head.summary, head.notes, snapshot, KEEP_DAYS, time.time())
        return due.cut == NEVER and not due.needs_snapshot and not await SealingBacklog(self._store).all()

    async def longest_wait_while_sealing(self) -> float:
        """Of matches that are sent one after another, until nothing is due."""
        waits = [0.0]
        while not await self._is_archived():
            waits.append(await _seconds(self._probe()))
        return max(waits)

    async def _from_start(self, *, empties_redis: bool) -> float:
        """Until a new match is rated and published."""
        self.rater.stop()
        if empties_redis:
            await self._store.redis.flushall()
        self._start()
        return await _seconds(self._probe())

    async def costs(self) -> dict[str, float]:
        return {
            "Redis, MB": (await self._store.redis.info("memory"))["used_memory"] / 1e6,
            "the rater, MB": psutil.Process(self.rater.pid).memory_info().rss / 1e6,
            "a restart, s": median([await self._from_start(empties_redis=False) for _ in range(TRIES)]),
            "a refill, s": median([await self._from_start(empties_redis=True) for _ in range(TRIES)]),
            "records on the log": await self._log_length(),
        }

    async def _log_length(self) -> int:
        async with open_reader(self._stack.config) as reader:
            return sum((await reader.ends(MATCHES)).values()) - sum((await reader.starts(MATCHES)).values())


async def _seconds(work: Awaitable[None]) -> float:
    started = time.perf_counter()
    await work
    return time.perf_counter() - started


def _in_year(number: int, match: Match) -> Match:
    played_at = match.played_at - timedelta(days=365 * (YEARS - number))
    return replace(match, match_id=f"{number:02}{match.match_id[2:]}", played_at=played_at)


async def measure(stack: Stack, archive: Path, a_year: int) -> None:
    """Each year has the same matches, so the two measures fall at the same point between seals."""
    year, step, costs, waits = synthetic(PLAYERS, a_year), a_year // STEPS_A_YEAR, {}, []
    async with open_store(stack.config.redis) as store, open_broker(stack.config) as broker:
        with ExitStack() as running:
            trial = Trial(stack, store, broker, running)
            running.enter_context(worker(stack, "solver"))
            for number in range(1, YEARS + 1):
                for at in range(0, a_year, step):
                    await trial.play(
                        [_in_year(number, match) for match in year[at : at + step].events(LADDER)]
                    )
                    waits.append(await trial.longest_wait_while_sealing())
                if number in (1, YEARS):
                    costs[number] = await trial.costs()
            notes = (await store.head(LADDER)).notes
    for what, first in costs[1].items():
        last = costs[YEARS][what]
        print(f"  {what}: {first:,.1f} after a year, {last:,.1f} after {YEARS}; {last / first:.2f} times")
    size = sum(await asyncio.to_thread(lambda: [path.stat().st_size for path in archive.glob("*/matches/*")]))
    sealed = notes.sealed_matches
    print(f"  {sealed:,} matches sealed in {len(notes.sealed)} files, at {size / sealed:.0f} bytes each")
    print(f"  while a seal was under way, a match waited at most {max(waits):.1f} s")


if __name__ == "__main__":
    matches = int(sys.argv[1]) if sys.argv[1:] else MATCHES_A_YEAR
    print(f"{PLAYERS:,} players, {matches:,} duels a year, keep_days = {KEEP_DAYS}")
    with tempfile.TemporaryDirectory() as folder:
        settings = {
            "archive": {"url": folder, "keep_days": KEEP_DAYS, "trim_log": True},
            "rater": {"audit_seconds": 1},
        }
        with servers(settings) as started:
            asyncio.run(measure(started, Path(folder), matches))
