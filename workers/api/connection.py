"""A connection that opens on first use, is shared by every request, and opens again after it fails."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from typing import Generic, TypeVar

from ladderline.pipeline.broker.clients import KafkaAway

T = TypeVar("T")

_log = logging.getLogger(__name__)


class SharedConnection(Generic[T]):
    """The connection lives in a task of its own, so a cancelled request cannot leave it half open."""

    def __init__(self, opening: Callable[[], AbstractAsyncContextManager[T]]) -> None:
        self._opening = opening
        self._opened: asyncio.Future[T | Exception] | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._current: asyncio.Task[None] | None = None

    async def get(self) -> T:
        """Requests that come while it opens share one attempt, and its failure."""
        if self._opened is None:
            self._opened = asyncio.get_running_loop().create_future()
            self._current = asyncio.create_task(self._hold(self._opened))
            self._tasks.add(self._current)
            self._current.add_done_callback(self._tasks.discard)
        opened = await asyncio.shield(self._opened)
        if isinstance(opened, Exception):
            raise opened
        return opened

    async def _hold(self, opened: "asyncio.Future[T | Exception]") -> None:
        failure = KafkaAway("the connection to Kafka was closed")
        try:
            async with self._opening() as connection:
                opened.set_result(connection)
                await asyncio.Event().wait()
        except Exception as error:
            _log.warning("the connection to Kafka failed: %s", error)
            failure = KafkaAway(str(error))  # even a wrong setting is no fault of the request's
        finally:
            if self._opened is opened:
                self._opened = None
            if not opened.done():
                opened.set_result(failure)

    def drop(self, connection: T) -> None:
        """Closes `connection`, unless another has already taken its place."""
        if self._current and self._opened and self._opened.done() and self._opened.result() is connection:
            self._opened = None
            self._current.cancel()

    async def close(self) -> None:
        if self._current and self._opened:
            self._current.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
