"""A process's heartbeat and survey. They have a thread of their own, so a busy worker still beats."""

import asyncio
import logging
import threading
from collections.abc import Callable
from contextlib import suppress

from ladderline.pipeline.store.connection import REDIS_ERRORS
from ladderline.pipeline.store.store import Store
from ladderline.schemas.config import Config
from ladderline.schemas.status import Worker
from ladderline.workers import metrics
from ladderline.workers.monitoring.presence import BEAT_SECONDS, Presence
from ladderline.workers.monitoring.survey import SURVEYORS, Survey

_ANSWER_SECONDS = 5
_FAREWELL_SECONDS = 2  # after which the entry is left to expire

_log = logging.getLogger(__name__)


class Monitor:
    """Runs for the length of a `with` block. `describe` is called from its thread."""

    def __init__(self, role: str, config: Config, describe: Callable[[], Worker]) -> None:
        self._describe, self._store = describe, Store(config.redis)
        self._presence = Presence(self._store)
        self._survey = Survey(config, self._store) if role in SURVEYORS else None
        self._loop, self._woken = asyncio.new_event_loop(), asyncio.Event()
        self._thread = threading.Thread(target=self._run, name="monitor", daemon=True)
        self._is_listed = False
        self.redis_problem: str | None = None

    def __enter__(self) -> "Monitor":
        self._task = self._loop.create_task(self._keep_beating())
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.call_soon_threadsafe(self._task.cancel)
        self._thread.join(_FAREWELL_SECONDS if self._is_listed else 0.2)

    def beat_now(self) -> None:
        self._loop.call_soon_threadsafe(self._woken.set)

    def readings(self) -> list[metrics.Reading]:
        return self._survey.readings() if self._survey else []

    def _run(self) -> None:
        with suppress(asyncio.CancelledError):
            self._loop.run_until_complete(self._task)

    async def _keep_beating(self) -> None:
        try:
            while not self._task.cancelling():  # a client library may swallow the cancellation itself
                self._woken.clear()
                await self._beat()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._woken.wait(), BEAT_SECONDS)
        finally:
            with suppress(*REDIS_ERRORS):
                if self._is_listed:
                    await self._presence.withdraw(self._describe().id)
                if self._survey:
                    await self._survey.hand_over()
                await self._store.redis.aclose()

    async def _beat(self) -> None:
        problem = None
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                await self._presence.announce(self._describe())
                if not self._is_listed:
                    self._is_listed = True
                    await self._presence.forget_the_dead()
                if self._survey:
                    await self._survey.renew()
        except TimeoutError:
            problem = f"Redis at {self._store.address} does not answer"
        except (OSError, *REDIS_ERRORS) as error:
            problem = f"Redis at {self._store.address}: {error}"
        if problem and not self.redis_problem:
            _log.warning("%s", problem)
        self.redis_problem = problem
        metrics.REDIS_UP.set(not problem)
