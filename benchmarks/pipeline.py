"""Kafka to Redis to Kafka, on a ladder of 100,000 players, beside `stock_rater`."""

import asyncio
import gc
import sys
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing, asynccontextmanager
from typing import NamedTuple
from zlib import crc32

import msgspec
import numpy as np
from aiokafka.admin import NewTopic

from benchmarks import stock_rater
from benchmarks.workload import BESIDE, LADDER, PYTHONS, cpu_seconds, running, servers, synthetic, worker
from ladderline.pipeline.broker.clients import open_admin, open_consumer, open_producer
from ladderline.pipeline.broker.reading import Reader
from ladderline.pipeline.broker.sender import Record, Sender
from ladderline.pipeline.broker.topics import CHANGES, MATCHES, POLICIES
from ladderline.schemas.events import Match
from ladderline.stack.child import Child
from ladderline.stack.local import Stack

PLAYERS = 100_000
WARM_UP, TIMED = 200_000, 150_000
STOCK_WARM_UP, STOCK_TIMED = 1_000, 5_000
TEAMS_WARM_UP, TEAMS_TIMED = 20_000, 20_000
RATE, SECONDS = 1_000, 20
INTERVAL = {"interval_seconds": 10}


class _Change(msgspec.Struct):
    match_id: str | None


class Route(NamedTuple):
    """Into a rater, and out of it."""

    sender: Sender
    reader: Reader
    source: str
    sink: str

    async def rated(self, starts: dict[int, int]) -> AsyncIterator[list[str]]:
        decode = msgspec.json.Decoder(_Change).decode
        async with aclosing(self.reader.read(self.sink, starts, None)) as runs:
            async for records in runs:
                yield [match_id for record in records if (match_id := decode(record.value).match_id)]

    async def send(self, matches: Sequence[Match]) -> None:
        """Each ladder's go to one partition."""
        parcel, partitions = defaultdict(list), await self.sender.partitions(self.source)
        for match in matches:
            key = match.ladder.encode()
            parcel[self.source, crc32(key) % partitions].append(Record(key, msgspec.json.encode(match)))
        await self.sender.send_together(parcel)


@asynccontextmanager
async def open_route(stack: Stack) -> AsyncIterator[Route]:
    kafka, prefix = (
        msgspec.structs.replace(stack.config.kafka, topic_prefix=""),
        stack.config.kafka.topic_prefix,
    )
    async with open_producer(kafka) as producer, open_consumer(kafka) as consumer:
        yield Route(Sender(producer, kafka), Reader(consumer, kafka), prefix + MATCHES, prefix + CHANGES)


async def throughput(route: Route, rater: Child, history: Sequence[Match]) -> tuple[float, float]:
    """Matches a CPU-second of the rater, and matches a second."""

    async def published() -> int:
        return sum((await route.reader.ends(route.sink)).values())

    target = await published() + len(history)
    cpu, started = cpu_seconds(rater), time.perf_counter()
    await route.send(history)
    while await published() < target:
        if rater.status is not None:
            raise RuntimeError(rater.how_it_ended())
        await asyncio.sleep(0.1)
    spent = max(cpu_seconds(rater) - cpu, 0.01)  # the system counts in hundredths
    return len(history) / spent, len(history) / (time.perf_counter() - started)


async def delays(route: Route, history: Sequence[Match], rate: int = RATE) -> np.ndarray:
    """Milliseconds from when each match was due to be sent until its change was read back."""
    due = {match.match_id: at / rate for at, match in enumerate(history)}
    starts, started, found = await route.reader.ends(route.sink), time.perf_counter() + 1, []

    async def send() -> None:
        sent = 0
        while sent < len(history):
            ready = int((time.perf_counter() - started) * rate) + 1
            if ready > sent:
                await route.send(history[sent:ready])
                sent = ready
            await asyncio.sleep(1 / rate)

    gc.freeze()  # or this process's own pauses, over the history that it holds, would be counted
    sending = asyncio.create_task(send())
    async with aclosing(route.rated(starts)) as rated:
        async for match_ids in rated:
            now = time.perf_counter() - started
            found += [now - due[match_id] for match_id in match_ids if match_id in due]
            if len(found) >= len(history):
                break
    await sending
    return 1000 * np.array(found)


def _report(name: str, speeds: tuple[float, float], milliseconds: np.ndarray) -> None:
    median, p99 = np.percentile(milliseconds, [50, 99])
    print(
        f"{name}: {speeds[0]:,.0f} matches a CPU-second, {speeds[1]:,.0f} a second. At {RATE:,} a second: "
        f"median {median:.0f} ms, p99 {p99:.0f} ms, most {milliseconds.max():.0f} ms"
    )


async def measure(stack: Stack, name: str, python: str, duels: list[Match]) -> float:
    async def policies() -> int:
        return sum((await route.reader.ends(stack.config.kafka.topic_prefix + POLICIES)).values())

    async with open_route(stack) as route:
        with worker(stack, "rater", python=python) as rater:
            await throughput(route, rater, duels[:WARM_UP])
            speeds = await throughput(route, rater, duels[WARM_UP : WARM_UP + TIMED])
            with worker(stack, "solver", python=python) as solver, worker(stack, "simulator", python=python):
                while not await policies():  # noqa: ASYNC110
                    await asyncio.sleep(0.5)  # until its kernels are compiled
                solves = solver.output().count("solved ladder")
                _report(name, speeds, await delays(route, duels[WARM_UP + TIMED :]))
                solves = solver.output().count("solved ladder") - solves
                print(f"  meanwhile: {solves} solves, {await policies() - 1} policies")
            if python == sys.executable:
                teams = list(synthetic(PLAYERS, TEAMS_WARM_UP + TEAMS_TIMED, 30, team_size=5).events("teams"))
                await throughput(route, rater, teams[:TEAMS_WARM_UP])
                speed, _ = await throughput(route, rater, teams[TEAMS_WARM_UP:])
                print(f"  five-a-side: {speed:,.0f} matches a CPU-second")
    return speeds[0]


async def measure_stock(stack: Stack, duels: list[Match]) -> float:
    kafka = stack.config.kafka
    async with open_admin(kafka) as admin:
        await admin.create_topics([NewTopic(name, 1, 1) for name in (stock_rater.INPUT, stock_rater.OUTPUT)])
    addresses = {
        "STOCK_KAFKA": kafka.bootstrap_servers[0],
        "STOCK_KAFKA_USER": kafka.username,
        "STOCK_KAFKA_PASSWORD": kafka.password,
        "STOCK_REDIS": stack.config.redis.url,
        "STOCK_REDIS_PASSWORD": stack.config.redis.password,
    }
    command = ["benchmarks.stock_rater", "--datadir", str(stack.logs / "stock")]
    async with open_route(stack) as ours:
        route = ours._replace(source=stock_rater.INPUT, sink=stock_rater.OUTPUT)
        await route.sender.partitions(route.sink)  # waits until the broker knows of the new topics
        with running(stack, "stock", *command, "worker", "--without-web", **addresses) as rater:
            await throughput(route, rater, duels[:STOCK_WARM_UP])
            speeds = await throughput(route, rater, duels[STOCK_WARM_UP : STOCK_WARM_UP + STOCK_TIMED])
            _report("Stock Faust", speeds, await delays(route, duels[WARM_UP + TIMED :]))
    return speeds[0]


def main() -> None:
    duels = list(synthetic(PLAYERS, WARM_UP + TIMED + RATE * SECONDS, days=30).events(LADDER))
    gc.freeze()
    speeds = {}
    for name, python in PYTHONS.items():
        with servers({"solver": INTERVAL, "simulator": INTERVAL}) as stack:
            speeds[name] = asyncio.run(measure(stack, name, python, duels))
    with servers() as stack:
        stock = asyncio.run(measure_stock(stack, duels))
    for name, speed in speeds.items():
        print(f"{name} rates {speed / stock:.1f} times as many duels a CPU-second as stock Faust")
    if BESIDE:
        print(f"Ladderline rates {speeds['Ladderline'] / speeds['Beside it']:.2f} times as many as the other")


if __name__ == "__main__":
    main()
