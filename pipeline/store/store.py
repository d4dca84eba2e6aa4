"""Everything that Ladderline keeps in Redis, by ladder and by partition."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from typing import Any, NamedTuple, TypeVar

import msgspec
from redis.exceptions import BusyLoadingError, ResponseError

from ladderline.pipeline.ladder.documents import Notes
from ladderline.pipeline.store.connection import REDIS_ERRORS, address_of, connect
from ladderline.pipeline.store.keys import FORMAT, LadderKeys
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

    async def check(self) -> None:
        """Raises ServiceError if Redis holds a newer format, or may throw keys away."""
        self.check_format(await self.redis.get(self.prefix + "format"))
        memory = {}
        with suppress(ResponseError):  # an ACL may forbid INFO
            memory = await self.redis.info("memory")
        if memory.get("maxmemory") and memory.get("maxmemory_policy", "").startswith("allkeys"):
            raise ServiceError(f"Redis at {self.address} evicts keys; set its maxmemory-policy to noeviction")

    async def register(self, ladders: Iterable[str]) -> None:
        """Lists ladders for the other workers to find."""
        if names := list(ladders):
            await self.redis.set(self.prefix + "format", FORMAT, nx=True)
            await self.redis.sadd(self.prefix + "ladders", *names)

    async def ladders(self) -> list[str]:
        names: set[Any] = await self.redis.smembers(self.prefix + "ladders")
        return sorted(name.decode() for name in names)

    async def ladder(self, name: str) -> StoredLadder | None:
        """The ladder as of its latest commit, or None if it has had none. Its reads may raise Superseded."""
        keys = self.keys(name)
        stored_format, encoded = await self.redis.hmget(keys.head, ["format", "summary"])
        self.check_format(stored_format)
        if encoded is None:
            return None
        summary = msgspec.json.decode(encoded, type=Summary)
        if summary.notes_version not in self._notes:
            encoded, notes = await self.redis.hmget(keys.head, ["summary", "notes"])
            if encoded is None or notes is None:
                return None
            summary = msgspec.json.decode(encoded, type=Summary)
            if len(self._notes) >= _CACHED_NOTES:
                del self._notes[next(iter(self._notes))]
            self._notes[summary.notes_version] = msgspec.json.decode(notes, type=Notes)
        return StoredLadder(self.redis, self.scripts, name, keys, summary, self._notes[summary.notes_version])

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
        names = list(ladders)
        heads = []
        for at in range(0, len(names), _HEADS_A_CALL):
            pipeline = self.redis.pipeline(transaction=False)
            for name in names[at : at + _HEADS_A_CALL]:
                pipeline.hmget(self.keys(name).head, ["offset", "published"])
            heads += await pipeline.execute()
        return {
            name: Offsets(int(stored or 0), int(published or 0))
            for name, (stored, published) in zip(names, heads, strict=True)
        }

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
