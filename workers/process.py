"""What every long-running process does: it logs, stops on a signal, and exits if it is stuck."""

import asyncio
import logging
import os
import random
import signal
import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from schemas.config import Config

_log = logging.getLogger(__name__)


class Process:
    def __init__(self, role: str, config: Config) -> None:
        self.role, self.config = role, config
        self.stopping = asyncio.Event()
        self.ready = False  # whether it is connected and doing its job
        self.progress_at = time.monotonic()

    def progressed(self, at: float | None = None) -> None:
        """Says that, as of `at` or now, it had done some work or had none to do."""
        self.progress_at = max(self.progress_at, time.monotonic() if at is None else at)

    def exit_when_stalled(self, seconds: float) -> None:
        """Watches from a thread, since the event loop itself may be what is stuck."""

        def watch() -> None:
            while time.monotonic() - self.progress_at < seconds:
                time.sleep(min(1.0, seconds / 4))
            _log.critical("the %s has made no progress for %g s, and exits", self.role, seconds)
            os._exit(1)

        self.progressed()
        threading.Thread(target=watch, daemon=True).start()

    async def rest(self, seconds: float) -> None:
        """Sleeps, unless the process is told to stop."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self.stopping.wait(), seconds)


def back_off(failures: int) -> float:
    """Seconds to wait after this many failures in a row: doubling, up to 5, with jitter."""
    return min(5.0, 0.1 * 2.0 ** min(failures, 8)) * random.uniform(0.5, 1)


def run_process(role: str, config: Config, main: Callable[[Process], Awaitable[None]]) -> None:
    """Runs `main`, which returns soon after `process.stopping` is set by SIGINT or SIGTERM."""
    logging.basicConfig(
        level=config.log.level.upper(), format="%(asctime)s %(levelname)s %(name)s %(message)s"
    )
    for library in ("aiokafka", "faust", "mode"):
        logging.getLogger(library).setLevel(logging.WARNING)

    async def run() -> None:
        process = Process(role, config)
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, process.stopping.set)
        await main(process)

    asyncio.run(run())
