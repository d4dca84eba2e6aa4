"""Tasks that stand or fall together."""

import asyncio
from collections.abc import Coroutine
from typing import Any

from ladderline.pipeline.broker.clients import KafkaAway, cancel_all


class Tasks:
    """The first to fail sets `failure`. Unlike in a TaskGroup, the rest go on until they are told to stop."""

    def __init__(self) -> None:
        self.failure: asyncio.Future[BaseException] = asyncio.get_running_loop().create_future()
        self._running: set[asyncio.Task[None]] = set()

    def start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._ended)
        return task

    async def attempt(self, work: Coroutine[Any, Any, None]) -> None:
        """Waits for the work to end. If it fails or is cancelled, that is this group's affair."""
        await asyncio.wait([self.start(work)])

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._running.discard(task)
        if not task.cancelled():
            error = task.exception()
        elif task.cancelling():
            return
        else:  # no one asked it to stop, so its work is missing
            error = KafkaAway("a client cancelled a request")
        if error and not self.failure.done():
            self.failure.set_result(error)

    async def stop(self, grace_seconds: float) -> None:
        """Waits that long for the tasks to end, and then cancels them."""
        try:
            if self._running and grace_seconds:
                await asyncio.wait(self._running, timeout=grace_seconds)
        finally:
            while self._running:
                await cancel_all(self._running)
                await asyncio.sleep(0)  # for `_ended`
