"""Ladders of ten million matches in Redis: memory, the cost of a commit, a takeover and the longest call."""

import asyncio
import time
from collections.abc import Iterator
from statistics import median

import psutil

from benchmarks.workload import LADDER, cpu_seconds, servers, synthetic, worker
from ladderline.pipeline.broker.broker import Broker, open_broker
from ladderline.pipeline.client.delivery import wait_until_rated
from ladderline.pipeline.history import History
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.ladder.matches import play
from ladderline.pipeline.store.store import Store, open_store
from ladderline.pipeline.store.writer import LadderWriter
from ladderline.schemas.config import RaterConfig
from ladderline.schemas.events import Event, Void
from ladderline.schemas.model import ModelSettings
from ladderline.stack.local import Stack
from ladderline.workers.monitoring.presence import Presence
from ladderline.workers.solver import solve_now

_BATCH, _COMMITS, _SPARE = RaterConfig().batch_size, 50, 20_000


def _batches(history: History, size: int) -> Iterator[History]:
    return (history[at : at + size] for at in range(0, len(history), size))


async def _used_bytes(store: Store) -> int:
    return (await store.redis.info("memory"))["used_memory"]


async def fill(store: Store, players: int, matches: int) -> History:
    """Stores a year's ladder, times its last commits, and returns some further matches."""
    await store.redis.flushall()
    empty, history = await _used_bytes(store), synthetic(players, matches + _SPARE)
    ladder, writer = Ladder.new(LADDER, ModelSettings()), LadderWriter(store, LADDER)
    await writer.take_over()
    bulk = matches - _BATCH * _COMMITS
    for batch in _batches(history[:bulk], 100_000):
        play(ladder, batch)
    await writer.commit(ladder, [])
    seconds = []
    for batch in _batches(history[bulk:matches], _BATCH):
        play(ladder, batch)
        started = time.perf_counter()
        await writer.commit(ladder, [])
        seconds.append(time.perf_counter() - started)
    print(
        f"{len(ladder.state.players):,} players, {matches:,} matches: "
        f"{(await _used_bytes(store) - empty) / matches:.0f} bytes of Redis a match; "
        f"a commit of {_BATCH:,} takes {1000 * median(seconds):.0f} ms"
    )
    return history[matches:]


async def _report(store: Store, what: str, started: float) -> None:
    seconds, calls = time.perf_counter() - started, await store.redis.slowlog_get(-1)
    longest = max((call["duration"] for call in calls), default=0) / 1000
    print(f"  {what}: {seconds:.1f} s; longest Redis call {longest:.0f} ms")
    await store.redis.slowlog_reset()


async def run_raters(stack: Stack, store: Store, broker: Broker, more: History) -> None:
    async def rate(what: str, events: list[Event], started: float | None = None) -> None:
        started = started or time.perf_counter()
        await wait_until_rated(store, broker, await broker.append(LADDER, events), patience=900)
        await _report(store, what, started)

    async def ready() -> None:
        while not any(each.ready for each in await Presence(store).running()):  # noqa: ASYNC110
            await asyncio.sleep(0.05)

    events = list(more.events(LADDER))
    await store.redis.config_set("slowlog-log-slower-than", 1_000, "slowlog-max-len", 100_000)
    await store.redis.slowlog_reset()
    with worker(stack, "rater", "first") as first:
        await ready()
        await rate("from being given the ladder to a first rating", events[:1])
        await rate(f"{len(events) - 2:,} more matches", events[1:-1])
        print(f"  the rater's memory: {psutil.Process(first.pid).memory_info().rss / 1e9:.1f} GB")
        first.kill()
    killed = time.perf_counter()
    with worker(stack, "rater", "second") as second:
        await rate("from kill -9, with a new process and the session's timeout", events[-1:], killed)
        started, own, raters = time.perf_counter(), time.process_time(), cpu_seconds(second)
        await solve_now(store, broker, LADDER)
        await _report(store, "a solve, with every player corrected and published", started)
        own, raters = time.process_time() - own, cpu_seconds(second) - raters
        print(f"    in CPU seconds: {own:.1f} of the solver, and {raters:.1f} of the rater")
        await rate("a void", [Void(ladder=LADDER, command_id="1", match_ids=[more.match_id[0]])])


async def measure(stack: Stack) -> None:
    async with open_store(stack.config.redis) as store, open_broker(stack.config) as broker:
        await fill(store, 10_000, 1_000_000)
        await fill(store, 100_000, 10_000_000)
        await run_raters(stack, store, broker, await fill(store, 1_000_000, 10_000_000))


if __name__ == "__main__":
    with servers() as running:
        asyncio.run(measure(running))
