"""A test's own line to a deployment's servers, and raters that run inside the test's process."""

import asyncio
import threading
from contextlib import AsyncExitStack, suppress
from datetime import UTC, datetime, timedelta

import msgspec
from aiokafka.errors import OffsetOutOfRangeError

from ladderline.pipeline.broker.broker import open_broker, open_reader
from ladderline.pipeline.broker.clients import KAFKA_ERRORS, cancel_all
from ladderline.pipeline.broker.topics import MATCHES
from ladderline.pipeline.store.connection import REDIS_ERRORS
from ladderline.pipeline.store.reader import StoredLadder
from ladderline.pipeline.store.store import Store
from ladderline.schemas.events import Match, Participant, Side
from ladderline.workers.process import Process
from tests.support.waiting import wait_for

START = datetime(2024, 3, 1, tzinfo=UTC)
PATIENCE = 240  # bounds only a failure, on a machine that may be very busy


def won(winner, loser, number, ladder="main", seconds=None):
    sides = [Side([Participant(winner)], 1), Side([Participant(loser)], 0)]
    played_at = START + timedelta(seconds=number if seconds is None else seconds)
    return Match(ladder=ladder, match_id=f"m{number}", played_at=played_at, sides=sides)


class GuestProcess(Process):
    def exit_when_stalled(self, seconds):
        """That would end the test run."""


class Guest:
    """A worker on the test's own event loop, which saves the seconds that a process takes to start."""

    def __init__(self, live, role, main):
        self._live, self.process = live, GuestProcess(role, live.deployment.config)
        self.ended = asyncio.run_coroutine_threadsafe(main(self.process), live.loop)

    def stop(self):
        self._live.loop.call_soon_threadsafe(self.process.stopping.set)
        self.ended.result(PATIENCE)

    def error(self):
        """Waits for it to fail, which then ends no later wait."""
        self._live.guests.remove(self)
        return self.ended.exception(PATIENCE)


class Live:
    """Blocking calls, over an event loop in a thread. Unlike `Deployment.records`, it reads fast."""

    def __init__(self, deployment):
        self.deployment = deployment
        self.loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        self._thread.start()
        self.store = Store(deployment.config.redis)
        self._opened, self._broker, self.guests = AsyncExitStack(), None, []

    def call(self, work):
        async def awaited():
            return await work

        return asyncio.run_coroutine_threadsafe(awaited(), self.loop).result(PATIENCE)

    async def using_broker(self, work):
        """Tries again, on a new connection, for as long as Kafka is away."""
        while True:
            try:
                if self._broker is None:
                    self._broker = await self._opened.enter_async_context(open_broker(self.deployment.config))
                return await work(self._broker)
            except KAFKA_ERRORS:
                self._broker = None
                await self._opened.aclose()
                await asyncio.sleep(0.2)

    def append(self, *events):
        """To their ladder's log, signed with the deployment's present key."""

        async def work(broker):
            broker.config = self.deployment.config
            return await broker.append(events[0].ladder, events)

        return self.call(self.using_broker(work))

    def ends(self, topic=MATCHES):
        return self.call(self.using_broker(lambda broker: broker.ends(topic)))

    def records(self, topic):
        """Everything on the topic, each partition's in order."""

        async def read():
            async with open_reader(self.deployment.config) as reader:
                while True:
                    with suppress(OffsetOutOfRangeError):  # a rater has trimmed it meanwhile
                        runs = reader.read(topic, await reader.starts(topic), await reader.ends(topic))
                        return [record async for run in runs for record in run]

        return self.call(read())

    def messages(self, topic):
        return [record.value and msgspec.json.decode(record.value) for record in self.records(topic)]

    def stored(self, name="main"):
        return self.call(self.store.ladder(name))

    def ladder(self, name="main"):
        return self.call(self.store.read(name, StoredLadder.load))

    def standings(self, name="main"):
        return self.call(self.store.read(name, StoredLadder.standings))

    def redis_keys(self):
        async def scan():
            return {key.decode() async for key in self.store.redis.scan_iter(f"{self.store.prefix}*", 1000)}

        return self.call(scan())

    def lose_redis(self):
        """Deletes this deployment's keys at one moment, and no one else's."""
        script = "for _, key in ipairs(redis.call('KEYS', ARGV[1])) do redis.call('DEL', key) end"
        self.call(self.store.redis.eval(script, 0, f"{self.store.prefix}*"))

    def lose_group_offsets(self):
        """No rater may be running."""
        from kafka import KafkaAdminClient

        group = self.deployment.topic("raters")
        admin = KafkaAdminClient(**self.deployment.client_settings)
        try:
            wait_for(lambda: admin.delete_groups([group]) and not admin.list_group_offsets(group)[group])
        finally:
            admin.close()

    def _is_settled(self):
        ends = self.ends()
        checkpoints = {number: self.call(self.store.checkpoint(number)) for number in ends}
        expected = {name: at for each in checkpoints.values() for name, at in each.ladders.items()}
        offsets = self.call(self.store.offsets(expected))
        return (
            all(checkpoints[number].offset >= end for number, end in ends.items())
            and all(at.published == at.stored >= expected[name] for name, at in offsets.items())
            and not any(at.postponed for at in offsets.values())
            and ends == self.ends()
        )

    def wait_for(self, condition, what):
        """Redis may be away meanwhile. A guest that fails ends the wait."""

        def holds():
            for guest in self.guests:
                if guest.ended.done():
                    guest.ended.result()
            with suppress(*REDIS_ERRORS):
                return condition()

        return wait_for(holds, what, PATIENCE)

    def catch_up(self):
        """Waits until what is on the log now is dealt with, though more may be arriving."""
        for number, end in self.ends().items():
            self.wait_for(lambda n=number, e=end: self.call(self.store.checkpoint(n)).offset >= e, "a rater")

    def settle(self):
        """Waits until all of the log is stored and published."""
        self.wait_for(self._is_settled, "the raters to reach the end of the log")

    def guest(self, role, main):
        self.guests.append(Guest(self, role, main))
        return self.guests[-1]

    def rater(self):
        from ladderline.workers.rater.app import run_rater

        return self.guest("rater", run_rater)

    def close(self):
        async def end():
            await self._opened.aclose()
            await cancel_all(asyncio.all_tasks() - {asyncio.current_task()})
            await self.store.redis.aclose()

        for guest in self.guests:
            if not guest.ended.done():
                guest.stop()
        self.call(end())
        self.loop.call_soon_threadsafe(self.loop.stop)
        self._thread.join()
        self.loop.close()
