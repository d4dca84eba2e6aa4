"""Asks Kafka and Redis how they and the workers are. It changes nothing in either."""

import asyncio
import time
from collections.abc import Awaitable, Collection

from ladderline.pipeline.broker import clients
from ladderline.pipeline.broker.connections import Address, bootstrap_addresses, reach
from ladderline.pipeline.broker.topics import MATCHES, inspect_topics
from ladderline.pipeline.store import connection
from ladderline.pipeline.store.sealing import SealingBacklog, behind_by
from ladderline.pipeline.store.store import Store, open_store
from ladderline.schemas.config import Config
from ladderline.schemas.errors import ServiceError
from ladderline.schemas.status import ROLES, ArchiveState, Lag, Server, Status, Worker
from ladderline.workers.config import secrets_in
from ladderline.workers.monitoring.backlog import backlogs
from ladderline.workers.monitoring.logs import Redactor
from ladderline.workers.monitoring.presence import Presence

BEHIND_SECONDS = 60  # a record that has waited longer is a problem
ARCHIVE_BEHIND_SECONDS, _ARCHIVE_CAUSES = 3_600, 3
_ANSWER_SECONDS = 5
_SILENT_SECONDS = 2  # for one of several addresses
_POLL_SECONDS = 0.2
# Shares of `maxmemory`. A Redis that refuses writes dips under it, as keys expire and clients leave.
_NEARLY_FULL, _FULL = 0.8, 0.95
_UNSIGNED = "a rater has no commands.key, so whoever can send a match can also ban or erase"


class _Inquiry:
    def __init__(self, config: Config) -> None:
        self._config, self._redact = config, Redactor(secrets_in(config))
        self._workers: list[Worker] = []
        self._missed: set[str] = set()
        self._has_topics = False
        self._refuses_writes = False
        self._problems: list[str] = []
        self._notes: list[str] = []
        self._archive: ArchiveState | None = None
        self._lag = Lag(records=0, age_seconds=0, partitions=[])

    async def _ask_redis(self) -> None:
        async with open_store(self._config.redis) as store:
            presence = Presence(store)
            self._workers = await presence.running()
            self._missed = {role for role in ROLES if await presence.has_run_lately(role)}
            if causes := await self._why_writes_fail(store):
                self._refuses_writes = True
                self._problems += causes
            if self._config.archive.url:
                await self._ask_of_archive(store)

    async def _ask_of_archive(self, store: Store) -> None:
        unfinished, heads = await SealingBacklog(store).all(), await store.heads(await store.ladders())
        self._archive = ArchiveState(
            location=self._config.archive.location,
            sealed_matches=sum(head.notes.sealed_matches for head in heads.values() if head),
            behind_seconds=round(behind_by(unfinished), 1),
        )
        causes = dict.fromkeys(each.problem for each in unfinished.values() if each.problem)
        is_late = self._archive.behind_seconds > ARCHIVE_BEHIND_SECONDS
        for cause in list(causes or ["it has not finished"] * is_late)[:_ARCHIVE_CAUSES]:
            (self._problems if is_late else self._notes).append(
                f"sealing is behind, while rating goes on: {cause}"
            )

    async def _why_writes_fail(self, store: Store) -> list[str]:
        redis, address, causes = store.redis, store.address, []
        for node, info in (await connection.info_by_node(redis, address, "replication")).items():
            if info["role"] != "master":
                causes.append(f"Redis at {node} is a read-only replica; name its primary")
        for node, info in (await connection.info_by_node(redis, address, "persistence")).items():
            if "err" in (info.get("aof_last_write_status"), info.get("rdb_last_bgsave_status")):
                causes.append(f"Redis at {node} cannot write its files; see whether its disk is full")
        for node, share in (await connection.memory_used(redis, address)).items():
            used = f"Redis at {node} has used {share:.0%} of its memory"
            if share >= _FULL:
                causes.append(f"{used}, and a full Redis stops rating; raise its maxmemory")
            elif share > _NEARLY_FULL:
                self._notes.append(f"{used}; raise its maxmemory")
        return causes

    async def _ask_kafka(self) -> None:
        addresses = bootstrap_addresses(self._config.kafka)
        silent = asyncio.gather(*map(self._note_if_silent, addresses if addresses[1:] else []))
        topics, notes = await asyncio.gather(inspect_topics(self._config.kafka), silent)
        self._has_topics = MATCHES in topics.batch_bytes
        self._notes += filter(None, notes)
        for risk in topics.risks:
            (self._problems if risk.is_urgent else self._notes).append(risk.text)

    async def _note_if_silent(self, address: Address) -> str | None:
        try:
            (await asyncio.wait_for(reach(self._config.kafka, [address]), _SILENT_SECONDS)).close()
        except (TimeoutError, ServiceError, *clients.KAFKA_ERRORS):
            return "{}:{} in kafka.bootstrap_servers does not answer, and is passed over".format(*address)
        return None

    async def _ask_both(self) -> None:
        async with open_store(self._config.redis) as store:
            found = await backlogs(store, self._config)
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
        problems, notes = [server.problem for server in (kafka, redis) if server.problem], self._notes
        if kafka.ok and not self._has_topics:
            notes.append("there are no topics yet; the first worker or `publish` creates them")
        elif not problems and (problem := await self._problem_with(self._ask_both(), "the lag is unknown")):
            problems.append(problem)
        lag = None if problems else self._lag
        if lag and lag.age_seconds > BEHIND_SECONDS:
            problems.append(
                f"rating is {lag.age_seconds:,.0f} s behind, with {lag.records:,} records waiting"
            )
        for held in [each for each in lag.partitions if each.held] if lag else ():
            (problems if held.age_seconds > BEHIND_SECONDS else notes).append(
                f"{held.held:,} records of partition {held.partition} wait behind a producer's open "
                "transaction; have it commit or abort, or see `kafka-transactions.sh find-hanging`"
            )
        problems += self._problems
        notes += dict.fromkeys(note for worker in self._workers for note in worker.notes)
        if any(worker.takes_unsigned_commands for worker in self._workers):
            notes.append(_UNSIGNED)
        # Workers list themselves in Redis, so while it refuses writes they may run unlisted.
        needed = [role for role in ROLES if role != "matchmaker" or self._config.queues]
        for role in needed if redis.ok and not self._refuses_writes else ():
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
            archive=self._archive,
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
