"""Asks Kafka and Redis how they and the workers are. It changes nothing in either."""

import asyncio
import time
from collections.abc import Awaitable, Collection

from ladderline.pipeline.broker import clients
from ladderline.pipeline.broker.broker import open_reader
from ladderline.pipeline.broker.topics import MATCHES
from ladderline.pipeline.store import connection
from ladderline.pipeline.store.store import open_store
from ladderline.schemas.config import Config
from ladderline.schemas.errors import ServiceError
from ladderline.schemas.status import ROLES, Lag, Server, Status, Worker
from ladderline.workers.config import secrets_in
from ladderline.workers.monitoring.backlog import backlogs
from ladderline.workers.monitoring.logs import Redactor
from ladderline.workers.monitoring.presence import Presence

BEHIND_SECONDS = 60  # a record that has waited longer is a problem
_ANSWER_SECONDS = 5
_POLL_SECONDS = 0.2


class _Inquiry:
    def __init__(self, config: Config) -> None:
        self._config, self._redact = config, Redactor(secrets_in(config))
        self._workers: list[Worker] = []
        self._missed: set[str] = set()
        self._has_topics = False
        self._lag = Lag(records=0, age_seconds=0, partitions=[])

    async def _ask_redis(self) -> None:
        async with open_store(self._config.redis) as store:
            presence = Presence(store)
            self._workers = await presence.running()
            self._missed = {role for role in ROLES if await presence.has_run_lately(role)}

    async def _ask_kafka(self) -> None:
        async with clients.open_admin(self._config.kafka) as admin:
            self._has_topics = self._config.kafka.topic_prefix + MATCHES in await admin.list_topics()

    async def _ask_both(self) -> None:
        async with open_store(self._config.redis) as store, open_reader(self._config) as reader:
            found = await backlogs(store, reader, await reader.ends(MATCHES))
        records, age = sum(each.records for each in found), max(each.age_seconds for each in found)
        self._lag = Lag(records=records, age_seconds=age, partitions=found)

    async def _problem_with(self, asking: Awaitable[None], silence: str) -> str | None:
        try:
            await asyncio.wait_for(asking, _ANSWER_SECONDS)
        except TimeoutError:
            return silence
        except ServiceError as error:
            return self._redact(str(error))
        return None

    async def _server(self, name: str, address: str, asking: Awaitable[None]) -> Server:
        problem = await self._problem_with(asking, f"{name} at {address} does not answer")
        return Server(address=address, ok=not problem, problem=problem)

    async def status(self, required: Collection[str]) -> Status:
        kafka, redis = await asyncio.gather(
            self._server("Kafka", clients.address_of(self._config.kafka), self._ask_kafka()),
            self._server("Redis", connection.address_of(self._config.redis), self._ask_redis()),
        )
        problems, notes = [server.problem for server in (kafka, redis) if server.problem], []
        if kafka.ok and not self._has_topics:
            notes.append("there are no topics yet; the first worker or `publish` creates them")
        elif not problems and (problem := await self._problem_with(self._ask_both(), "the lag is unknown")):
            problems.append(problem)
        lag = None if problems else self._lag
        if lag and lag.age_seconds > BEHIND_SECONDS:
            problems.append(
                f"rating is {lag.age_seconds:,.0f} s behind, with {lag.records:,} records waiting"
            )
        for role in ROLES if redis.ok else ():
            if all(worker.role != role for worker in self._workers):
                command = "serve" if role == "api" else f"worker {role}"
                remarks = problems if role in required or role in self._missed else notes
                remarks.append(f"no {role} is running; start `ladderline {command}`")
        problems += [
            f"the {worker.role} on {worker.host} (process {worker.pid}) is not ready: {worker.problem}"
            for worker in self._workers
            if not worker.ready
        ]
        if len(versions := sorted({worker.version for worker in self._workers})) > 1:
            notes.append(f"the workers' versions differ: {', '.join(versions)}")
        return Status(
            ok=not problems,
            problems=problems,
            notes=notes,
            kafka=kafka,
            redis=redis,
            workers=self._workers,
            lag=lag,
        )


async def read_status(config: Config, *, wait: float = 0, required: Collection[str] = ("rater",)) -> Status:
    """Asks again until all is well, for up to `wait` seconds.

    A role with no worker is a problem if it is `required`, or has had one in the last day.
    """
    deadline = time.monotonic() + wait
    while True:
        status = await _Inquiry(config).status(required)
        if status.ok or time.monotonic() >= deadline:
            return status
        await asyncio.sleep(_POLL_SECONDS)
