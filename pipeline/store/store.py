"""Everything that Ladderline keeps in Redis, by ladder and by partition."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any, NamedTuple, TypeVar

import msgspec
from redis.asyncio import RedisCluster
from redis.exceptions import BusyLoadingError

from ladderline.pipeline.ladder.state.documents import FORMAT, Notes
from ladderline.pipeline.store.connection import REDIS_ERRORS, address_of, connect, refuse_eviction
from ladderline.pipeline.store.keys import LadderKeys
from ladderline.pipeline.store.reader import StoredLadder, Summary, Superseded
from ladderline.pipeline.store.scripts import Scripts
from ladderline.schemas.config import RedisConfig
from ladderline.schemas.errors import NotReady, ServiceError

T = TypeVar("T")

_CONNECT_SECONDS = 5
_READ_TRIES = 8
_HEADS_A_CALL = 500
_CACHED_NOTES = 256
_WHOLE = ""  # in the list of ladders once a rater has put them all there. No ladder has this name.
_HEAD = ["format", "summary", "refilling"]


class Checkpoint(msgspec.Struct):
    """Every record of a partition before `offset` is dealt with, provided no ladder is behind its entry."""

    offset: int = 0
    ladders: dict[str, int] = {}


class Offsets(NamedTuple):
    """How far through the log a ladder's state is stored, and how far its outputs are published."""

    stored: int
    published: int
    format: int = 0  # in which it is stored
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
        await refuse_eviction(self.redis, self.address)

    async def register(self, ladders: Iterable[str]) -> bool:
        """Lists ladders for the other workers to find. Says whether any was missing."""
        names = list(ladders)
        return bool(names and await self.redis.sadd(self.prefix + "ladders", *names))

    async def unregister(self, ladders: Iterable[str]) -> None:
        if names := list(ladders):
            await self.redis.srem(self.prefix + "ladders", *names)

    async def list_all(self, ladders: Iterable[str]) -> None:
        """Lists every ladder, once. Until then, a missing ladder may only be waiting for its refill."""
        if not await self.redis.sismember(self.prefix + "ladders", _WHOLE):
            await self.register([*ladders, _WHOLE])

    async def mark_refilling(self, offsets: Mapping[str, Offsets]) -> None:
        """Has readers wait for these ladders, until a rater has loaded them and caught up with the log."""
        pipeline = self.redis.pipeline(transaction=False)
        for name, at in offsets.items():
            if at.stored:
                owed = min(at.published, at.stored - 1)
                pipeline.hset(self.keys(name).head, mapping={"refilling": 1, "published": owed, "token": ""})
        await pipeline.execute()
        await self.register(name for name, at in offsets.items() if not at.deleted)

    async def ladders(self, *, whole: bool = False) -> list[str]:
        """If the list must be `whole`, raises NotReady until a rater has filled it."""
        names: set[Any] = await self.redis.smembers(self.prefix + "ladders")
        if whole and _WHOLE.encode() not in names:
            raise self._unfilled()
        return sorted(name.decode() for name in names if name)

    def _unfilled(self) -> NotReady:
        return NotReady(
            f"no rater has filled Redis at {self.address} yet; try again shortly, or see `ladderline status`"
        )

    async def ladder(self, name: str) -> StoredLadder | None:
        """As of its latest commit; None if it has had none, is deleted, or is being refilled or upgraded.

        Its reads may raise Superseded.
        """
        stored = await self.head(name)
        return None if stored is None or stored.is_deleted or stored.is_refilling else stored

    async def head(self, name: str, *, earlier: bool = False) -> StoredLadder | None:
        """As `ladder`, but also one that is deleted, being refilled or, if asked, of an `earlier` format."""
        fields = await self.redis.hmget(self.keys(name).head, _HEAD)
        if (stored := self._stored(name, fields)) is None and fields[1]:
            stored = self._stored(name, await self.redis.hmget(self.keys(name).head, [*_HEAD, "notes"]))
        return stored if stored and (earlier or stored.summary.format == FORMAT) else None

    async def heads(self, names: Sequence[str]) -> dict[str, StoredLadder | None]:
        """As `head`, in few round trips."""
        heads = {
            name: self._stored(name, head)
            for name, head in (await self._fields(names, [*_HEAD, "notes"])).items()
        }
        return {
            name: head if head and head.summary.format == FORMAT else None for name, head in heads.items()
        }

    def _stored(self, name: str, fields: list[Any]) -> StoredLadder | None:
        """None if it is missing, or if its notes are neither among the `fields` nor known."""
        stored_format, encoded, refilling, *encoded_notes = fields
        self.check_format(stored_format)
        if not encoded:
            return None
        summary = msgspec.json.decode(encoded, type=Summary)
        if (notes := self._notes.get(summary.notes_version)) is None:
            if not any(encoded_notes):
                return None
            if len(self._notes) >= _CACHED_NOTES:
                del self._notes[next(iter(self._notes))]
            notes = self._notes[summary.notes_version] = msgspec.json.decode(encoded_notes[0], type=Notes)
        return StoredLadder(self.redis, self.scripts, name, self.keys(name), summary, notes, bool(refilling))

    async def read(self, name: str, reading: Callable[[StoredLadder], Awaitable[T]]) -> T | None:
        """What `reading` makes of the ladder, or None if there is none. Starts again if it is rewritten.

        Raises NotReady while Redis has less of it than the log has.
        """
        for attempt in range(_READ_TRIES):
            try:
                stored = await self._caught_up(name)
                return await reading(stored) if stored else None
            except Superseded:
                await asyncio.sleep(0.05 * attempt)
        raise NotReady(f"ladder {name!r} is being rewritten; try again shortly")

    async def _caught_up(self, name: str) -> StoredLadder | None:
        if (stored := await self.head(name, earlier=True)) is None:
            is_whole, is_listed = await self.redis.smismember(self.prefix + "ladders", [_WHOLE, name])
            if not is_whole:
                raise self._unfilled()
            if not (is_listed and name):
                return None
            stored = await self.head(name, earlier=True)  # its first commit may have come since
        if stored and stored.summary.format < FORMAT:
            raise NotReady(f"ladder {name!r} waits for a rater to upgrade it; try again shortly")
        if stored is None or stored.is_refilling:
            raise NotReady(f"ladder {name!r} is being refilled from its log; try again shortly")
        return None if stored.is_deleted else stored

    async def offsets(self, ladders: Iterable[str]) -> dict[str, Offsets]:
        """Zeros for a ladder that is missing."""
        fields, offsets = ["offset", "published", "format", "deleted", "postponed"], {}
        for name, head in (await self._fields(list(ladders), fields)).items():
            stored, published, stored_format, deleted, postponed = (int(field or 0) for field in head)
            offsets[name] = Offsets(
                stored, published, stored_format * bool(head[0]), bool(deleted), postponed
            )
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
