"""A live ladder, through calls that block: Kafka for what changes it, and Redis for the rest."""

import asyncio
import logging
import os
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import AsyncExitStack, ExitStack, closing, suppress
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec

from ladderline.library.kafka import BlockingReader, kafka_errors, open_client
from ladderline.library.methods import Methods
from ladderline.pipeline.broker.topics import CHANGES
from ladderline.pipeline.client.client import Client
from ladderline.pipeline.client.copies import load_copy
from ladderline.pipeline.client.delivery import PATIENCE_SECONDS
from ladderline.pipeline.client.operating import prepare
from ladderline.pipeline.client.recording import record
from ladderline.pipeline.history import to_datetime
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.store.connection import REDIS_ERRORS
from ladderline.pipeline.store.store import open_store
from ladderline.pipeline.views.match_index import match_number
from ladderline.pipeline.views.source import MemorySource, NotFound, Source
from ladderline.pipeline.views.stored import StoredSource
from ladderline.schemas.config import Config
from ladderline.schemas.errors import InputError, ServiceError
from ladderline.schemas.events import Command, Match
from ladderline.schemas.messages import RatingChange
from ladderline.schemas.operating import Report
from ladderline.workers.config import CONFIG_VARIABLE, load_config

T = TypeVar("T")

logging.getLogger("ladderline").addHandler(logging.NullHandler())

_CHANGE = msgspec.json.Decoder(RatingChange)


def connect(
    config: str | os.PathLike[str] | None = None,
    ladder: str = "default",
    *,
    timeout: float = PATIENCE_SECONDS,
) -> "LiveLadder":
    """Opens a live ladder, with the command line's config file and `LADDERLINE_*` variables.

    A call that waits for the rater raises NotRatedYet once none has moved for `timeout` seconds.
    """
    if not timeout > 0:
        raise InputError("timeout: give a number of seconds above 0")
    path = config or os.environ.get(CONFIG_VARIABLE)
    return LiveLadder(load_config(Path(path) if path else None), ladder, timeout)


class LiveLadder(Methods):
    """Made by `connect`, with the methods of `Ladder`. Close it, or use `with`. Threads may share one.

    It reaches Kafka only when it first needs to, so reading a ladder takes Redis alone.

    Every call blocks, so an async program can use `asyncio.to_thread`. `save` and `match_graph` read the
    whole ladder from Redis.
    """

    def __init__(self, config: Config, name: str, patience: float) -> None:
        super().__init__(name)
        self._config, self._patience = config, patience
        self._client: Client | None = None
        self._kafka, self._redis = ExitStack(), AsyncExitStack()
        # A loop of its own, since the caller's may be running, as a notebook's is.
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="ladderline", daemon=True)
        self._thread.start()
        try:
            self._store = self._call(self._redis.enter_async_context(open_store(config.redis)))
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if not self._loop.is_closed():
            try:
                self._call(self._close())
            finally:
                self._loop.call_soon_threadsafe(self._loop.stop)
                self._thread.join()
                self._loop.close()

    async def _close(self) -> None:
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        with self._kafka:
            await self._redis.aclose()

    def _call(self, work: Coroutine[Any, Any, T]) -> T:
        if self._loop.is_closed():
            work.close()
            raise InputError("the connection is closed")
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            with kafka_errors(self._config.kafka):
                return future.result()
        except REDIS_ERRORS as error:
            raise ServiceError(f"Redis at {self._store.address}: {error}") from None
        finally:
            future.cancel()  # after Ctrl-C

    def _connected(self) -> Client:
        """On the loop's thread."""
        self._client = self._client or open_client(self._config, self._store, self._patience, self._kafka)
        return self._client

    def _empty(self) -> Ladder:
        return Ladder.new(self.name, self._config.settings_for(self.name))

    def _view(self, view: Callable[[Source], Awaitable[T]], *, with_metrics: bool = False) -> T:
        async def work() -> T:
            found = await self._store.read(self.name, lambda stored: view(StoredSource(stored)))
            return await view(MemorySource(self._empty())) if found is None else found

        return self._call(work())

    def _whole(self, use: Callable[[Ladder], T]) -> T:
        return use(self._call(load_copy(self._store, self.name)) or self._empty())

    def _record(self, match: Match, *, has_id: bool, has_time: bool) -> RatingChange | None:
        async def first_time(source: Source) -> None:
            """As `entry.at_first_time`."""
            with suppress(NotFound):
                [stored] = await source.take("matches", [await match_number(source, match.match_id)])
                match.played_at = to_datetime(int(stored["played_at"]))

        async def work() -> RatingChange | None:
            if has_id and not has_time:
                await self._store.read(self.name, lambda stored: first_time(StoredSource(stored)))
            return await record(self._connected(), match)

        return self._call(work())

    def _command(self, command: Command) -> Report:
        async def work() -> Report:
            client = self._connected()
            await client.catch_up(self.name, patient=True)
            prepared = await prepare(
                client, self.name, type(command), lambda _: command, dry=False, unseen=False
            )
            return await prepared.send(wait=True)

        return self._call(work())

    def changes(
        self, *, after: tuple[int, int] | None = None, timeout: float | None = None
    ) -> Iterator[RatingChange]:
        """The ladder's rating changes, in order and each once, from this call on.

        To go on from an earlier run, give its last change's `(epoch, sequence)` as `after`; `(0, 0)` gives
        all that Kafka still has. It ends after `timeout` seconds with no change, or when this is closed.
        """

        async def starts() -> dict[int, int]:
            async with self._connected().reader() as reader:
                return await (reader.ends if after is None else reader.starts)(CHANGES)

        async def latest() -> tuple[int, int]:
            """Or a repeat of an older change, which a rater sends after a restart, would look new."""
            stored = await self._store.ladder(self.name)
            return (stored.progress.epoch, stored.progress.sequence) if stored else (0, 0)

        offsets = self._call(starts())
        last = self._call(latest()) if after is None else (after[0], after[1])
        return self._follow(offsets, last, timeout)

    def _follow(
        self, starts: dict[int, int], last: tuple[int, int], timeout: float | None
    ) -> Iterator[RatingChange]:
        config, key = self._config.kafka, self.name.encode()
        with kafka_errors(config), closing(BlockingReader(config, wait_ms=200)) as reader:
            reader.seek(CHANGES, starts)
            heard = time.monotonic()
            while not self._loop.is_closed():
                for change in (_CHANGE.decode(each.value) for each in reader.poll() if each.key == key):
                    if (change.epoch, change.sequence) > last:
                        last = change.epoch, change.sequence
                        yield change
                        heard = time.monotonic()
                if timeout is not None and time.monotonic() - heard > timeout and reader.is_at_end():
                    return
