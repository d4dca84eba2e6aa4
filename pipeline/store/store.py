"""Everything that Ladderline keeps in Redis, by ladder and by partition."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any, NamedTuple, TypeVar

import msgspec
from redis.asyncio import RedisCluster
from redis.exceptions import BusyLoadingError, ResponseError

from ladderline.pipeline.ladder.documents import ENGINE, Notes
from ladderline.pipeline.ladder.formats import FORMAT
from ladderline.pipeline.store.connection import REDIS_ERRORS, address_of, connect
from ladderline.pipeline.store.keys import LadderKeys
from ladderline.pipeline.store.reader import StoredLadder, Summary, Superseded
from ladderline.pipeline.store.scripts import Scripts
from ladderline.schemas.config import RedisConfig
from ladderline.schemas.errors import ServiceError

T = TypeVar("T")

_CONNECT_SECONDS = 5
_READ_TRIES = 8
_HEADS_A_CALL = 500
_CACHED_NOTES = 256


class Checkpoint(msgspec.Struct):
    """Every record of a partition before `offset` is dealt with, provided no ladder is behind its entry."""

    offset: int = 0
    ladders: dict[str, int] = {}


class Offsets(NamedTuple):
    """How far through the log a ladder's state is stored, and how far its outputs are published."""

    stored: int
    published: int
    engine: int = ENGINE
    deleted: bool = False
    postponed: int = 0  # commands that wait for a rater to settle them


class Store:
    def __init__(self, config: RedisConfig) -> None:
        self.redis = connect(config)
        self.scripts = Scripts(self.redis)
        self.prefix, self.address = config.key_prefix, address_of(config)
        self._notes: dict[str, Notes] = {}

    def keys(self, ladder: str) -> LadderKeys:
        return LadderKeys(self.prefix, ladder)

    def check_format(self, stored: bytes | str | None) -> None:
        if stored is not None and int(stored) > FORMAT:
            raise ServiceError(
                f"Redis at {self.address} holds format {int(stored)}, which is newer than this Ladderline's "
                f"format {FORMAT}; upgrade Ladderline"
            )

    def check_engine(self, ladder: str, engine: int) -> None:
        if engine > ENGINE:
            raise ServiceError(
                f"ladder {ladder!r} is rated by engine {engine}, which is newer than this Ladderline's "
                f"engine {ENGINE}; upgrade Ladderline"
            )

    async def format(self) -> int:
        """The newest that Redis may hold, or 0 if it is empty. Raises ServiceError for a newer one."""
        self.check_format(stored := await self.redis.get(self.prefix + "format"))
        return int(stored or 0)

    async def raise_format(self) -> None:
        """Before any write. From then on, a worker of an older release refuses to start."""
        if await self.format() < FORMAT:
            await self.redis.set(self.prefix + "format", FORMAT)

    async def check(self) -> None:
        """Raises ServiceError if Redis holds a newer format, or may throw keys away."""
        await self.format()
        memory = {}
        with suppress(ResponseError):  # an ACL may forbid INFO
            memory = await self.redis.info("memory")
        if memory.get("maxmemory") and memory.get("maxmemory_policy", "").startswith("allkeys"):
            raise ServiceError(f"Redis at {self.address} evicts keys; set its maxmemory-policy to noeviction")

    async def register(self, ladders: Iterable[str]) -> bool:
        """Lists ladders for the other workers to find. Says whether any was missing."""
        names = list(ladders)
        return bool(names and await self.redis.sadd(self.prefix + "ladders", *names))

    async def unregister(self, ladders: Iterable[str]) -> None:
        if names := list(ladders):
            await self.redis.srem(self.prefix + "ladders", *names)

    async def ladders(self) -> list[str]:
        names: set[Any] = await self.redis.smembers(self.prefix + "ladders")
        return sorted(name.decode() for name in names)

    async def ladder(self, name: str) -> StoredLadder | None:
        """As of its latest commit; None if it has had none, or is deleted. Its reads may raise Superseded."""
        stored = await self.head(name)
        return None if stored is None or stored.is_deleted else stored

    async def head(self, name: str) -> StoredLadder | None:
        """As `ladder`, but a deleted one too."""
        fields = await self.redis.hmget(self.keys(name).head, ["format", "summary"])
        if (summary := self._summary(*fields)) and summary.notes_version not in self._notes:
            fields = await self.redis.hmget(self.keys(name).head, ["format", "summary", "notes"])
            return self._stored(name, self._summary(*fields[:2]), fields[2])
        return self._stored(name, summary, None)

    async def heads(self, names: Sequence[str]) -> dict[str, StoredLadder | None]:
        """As `head`, in few round trips."""
        heads = await self._fields(names, ["format", "summary", "notes"])
        return {name: self._stored(name, self._summary(*head[:2]), head[2]) for name, head in heads.items()}

    def _summary(self, stored_format: Any, encoded: Any) -> Summary | None:
        self.check_format(stored_format)
        return msgspec.json.decode(encoded, type=Summary) if encoded else None

    def _stored(self, name: str, summary: Summary | None, encoded_notes: Any) -> StoredLadder | None:
        if summary is None:
            return None
        if (notes := self._notes.get(summary.notes_version)) is None:
            if encoded_notes is None:
                return None
            if len(self._notes) >= _CACHED_NOTES:
                del self._notes[next(iter(self._notes))]
            notes = self._notes[summary.notes_version] = msgspec.json.decode(encoded_notes, type=Notes)
        self.check_engine(name, notes.engine)
        return StoredLadder(self.redis, self.scripts, name, self.keys(name), summary, notes)

    async def read(self, name: str, reading: Callable[[StoredLadder], Awaitable[T]]) -> T | None:
        """What `reading` makes of the ladder, or None if there is none. Starts again if it is rewritten."""
        for attempt in range(_READ_TRIES):
            try:
                stored = await self.ladder(name)
                return await reading(stored) if stored else None
            except Superseded:
                await asyncio.sleep(0.05 * attempt)
        raise ServiceError(f"ladder {name!r} is being rewritten; try again shortly")

    async def offsets(self, ladders: Iterable[str]) -> dict[str, Offsets]:
        """Zeros for a ladder that is missing."""
        fields, offsets = ["offset", "published", "engine", "deleted", "postponed"], {}
        for name, head in (await self._fields(list(ladders), fields)).items():
            stored, published, engine, deleted, postponed = (int(field or 0) for field in head)
            engine = (engine or 1) if head[0] else ENGINE
            offsets[name] = Offsets(stored, published, engine, bool(deleted), postponed)
        return offsets

    async def _fields(self, names: Sequence[str], fields: list[str]) -> dict[str, list[Any]]:
        heads = []
        for at in range(0, len(names), _HEADS_A_CALL):
            pipeline = self.redis.pipeline(transaction=False)
            for name in names[at : at + _HEADS_A_CALL]:
                pipeline.hmget(self.keys(name).head, fields)
            heads += await pipeline.execute()
        return dict(zip(names, heads, strict=True))

    def node_of(self, ladder: str) -> str:
        """Names the server that has the ladder."""
        redis: Any = self.redis
        node = redis.get_node_from_key(self.keys(ladder).head) if isinstance(redis, RedisCluster) else None
        return node.name if node else ""

    async def checkpoint(self, partition: int) -> Checkpoint:
        encoded = await self.redis.get(f"{self.prefix}checkpoint:{partition}")
        return msgspec.json.decode(encoded, type=Checkpoint) if encoded else Checkpoint()

    async def save_checkpoint(self, partition: int, checkpoint: Checkpoint) -> None:
        """Whole and at once: an offset with only some of its ladders would hide the loss of the others."""
        await self.redis.set(f"{self.prefix}checkpoint:{partition}", msgspec.json.encode(checkpoint))

    async def policy(self, ladder: str) -> bytes | None:
        """The latest message on `policies`."""
        encoded: Any = await self.redis.get(self.keys(ladder).policy)
        return bytes(encoded) if encoded else None

    async def save_policy(self, ladder: str, encoded: bytes) -> None:
        await self.redis.set(self.keys(ladder).policy, encoded)


async def _check_once_loaded(store: Store, until: asyncio.Event | None) -> None:
    while True:
        try:
            return await asyncio.wait_for(store.check(), _CONNECT_SECONDS)
        except TimeoutError:
            raise ServiceError(f"Redis at {store.address} does not answer") from None
        except BusyLoadingError:
            if until is None or until.is_set():
                raise
            await asyncio.sleep(0.2)


@asynccontextmanager
async def open_store(config: RedisConfig, *, wait_until: asyncio.Event | None = None) -> AsyncIterator[Store]:
    """A checked connection. A Redis error that leaves the block becomes a ServiceError with the address.

    Given `wait_until`, it waits for a Redis that is loading its data, until that event is set.
    """
    store = Store(config)
    try:
        await _check_once_loaded(store, wait_until)
        yield store
    except REDIS_ERRORS as error:
        raise ServiceError(f"Redis at {store.address}: {error}") from None
    finally:
        await store.redis.aclose()
