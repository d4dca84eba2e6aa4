"""Kafka to Redis to Kafka, on a ladder of 100,000 players, beside `stock_rater`."""

import asyncio
import gc
import time
from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import NamedTuple

import msgspec
import numpy as np
from aiokafka.admin import NewTopic

from benchmarks import stock_rater
from benchmarks.workload import LADDER, cpu_seconds, running, servers, synthetic, worker
from ladderline.pipeline.broker.clients import open_admin, open_consumer, open_producer
from ladderline.pipeline.broker.reading import Reader
from ladderline.pipeline.broker.sender import Record, Sender
from ladderline.pipeline.broker.topics import CHANGES, MATCHES, POLICIES
from ladderline.pipeline.history import History
from ladderline.schemas.config import KafkaConfig
from ladderline.stack.child import Child
from ladderline.stack.local import Stack

PLAYERS = 100_000
WARM_UP, TIMED = 400_000, 300_000
STOCK_WARM_UP, STOCK_TIMED = 2_000, 20_000
RATE, SECONDS = 1_000, 60
INTERVAL = {"interval_seconds": 30}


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


def _records(history: History) -> list[Record]:
    return [Record(LADDER.encode(), msgspec.json.encode(event)) for event in history.events(LADDER)]


async def throughput(route: Route, rater: Child, history: History) -> tuple[float, float]:
    """Matches a CPU-second of the rater, and matches a second."""

    async def published() -> int:
        return sum((await route.reader.ends(route.sink)).values())

    records, target = _records(history), await published() + len(history)
    cpu, started = cpu_seconds(rater), time.perf_counter()
    await route.sender.send(route.source, 0, records)
    while await published() < target:
        if rater.status is not None:
            raise RuntimeError(rater.obituary())
        await asyncio.sleep(0.1)
    return len(history) / (cpu_seconds(rater) - cpu), len(history) / (time.perf_counter() - started)


async def delays(route: Route, history: History) -> np.ndarray:
    """Milliseconds from when each match was due to be sent until its change was read back."""
    records, due = _records(history), dict(zip(history.match_id, np.arange(len(history)) / RATE, strict=True))
    starts, started, found = await route.reader.ends(route.sink), time.perf_counter() + 1, []

    async def send() -> None:
        sent = 0
        while sent < len(records):
            ready = int((time.perf_counter() - started) * RATE) + 1
            if ready > sent:
                await route.sender.send(route.source, 0, records[sent:ready])
                sent = ready
            await asyncio.sleep(1 / RATE)

    gc.freeze()  # or this process's own pauses, over the history that it holds, would be counted
    sending = asyncio.create_task(send())
    async with aclosing(route.rated(starts)) as rated:
        async for match_ids in rated:
            now = time.perf_counter() - started
            found += [now - due[match_id] for match_id in match_ids]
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


async def measure(stack: Stack, history: History) -> None:
    kafka: KafkaConfig = msgspec.structs.replace(stack.config.kafka, topic_prefix="")
    prefix, live = stack.config.kafka.topic_prefix, history[WARM_UP + TIMED :]
    async with open_admin(kafka) as admin:
        await admin.create_topics([NewTopic(name, 1, 1) for name in (stock_rater.INPUT, stock_rater.OUTPUT)])
    async with open_producer(kafka) as producer, open_consumer(kafka) as consumer:
        clients = Sender(producer, kafka), Reader(consumer, kafka)
        route = Route(*clients, prefix + MATCHES, prefix + CHANGES)
        with worker(stack, "rater") as rater:
            await throughput(route, rater, history[:WARM_UP])
            ours = await throughput(route, rater, history[WARM_UP : WARM_UP + TIMED])
            with worker(stack, "solver") as solver, worker(stack, "simulator"):
                while not sum((await route.reader.ends(prefix + POLICIES)).values()):  # noqa: ASYNC110
                    await asyncio.sleep(0.5)  # until its kernels are compiled
                solves = solver.output().count("solved ladder")
                _report("Ladderline", ours, await delays(route, live))
                policies = sum((await route.reader.ends(prefix + POLICIES)).values()) - 1
                solves = solver.output().count("solved ladder") - solves
                print(f"  meanwhile: {solves} solves, {policies} policies")

        route = Route(*clients, stock_rater.INPUT, stock_rater.OUTPUT)
        addresses = {"STOCK_KAFKA": kafka.bootstrap_servers[0], "STOCK_REDIS": stack.config.redis.url}
        command = (
            "benchmarks.stock_rater",
            "--datadir",
            str(stack.logs / "stock"),
            "worker",
            "--without-web",
        )
        with running(stack, "stock", *command, **addresses) as rater:
            await throughput(route, rater, history[:STOCK_WARM_UP])
            theirs = await throughput(route, rater, history[STOCK_WARM_UP : STOCK_WARM_UP + STOCK_TIMED])
            _report("Stock Faust", theirs, await delays(route, live))
    print(f"Ladderline rates {ours[0] / theirs[0]:.1f} times as many matches a CPU-second")


if __name__ == "__main__":
    with servers({"solver": INTERVAL, "simulator": INTERVAL}) as started:
        asyncio.run(measure(started, synthetic(PLAYERS, WARM_UP + TIMED + RATE * SECONDS, days=30)))
