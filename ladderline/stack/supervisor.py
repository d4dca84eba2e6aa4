"""Keeps the workers running, and notices a server's death."""

import math
import signal
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from ladderline.stack.child import Child
from ladderline.stack.server import Server

_FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 30.0
# A worker that ran this long was well, so its next pause is the first again.
_HEALTHY_SECONDS = 60.0
_STOP_SECONDS = 15.0


def next_pause(last_pause: float, ran_for: float) -> float:
    if ran_for >= _HEALTHY_SECONDS:
        return _FIRST_PAUSE
    return min(max(2 * last_pause, _FIRST_PAUSE), _LONGEST_PAUSE)


@dataclass
class Worker:
    name: str
    launch: Callable[[], Child]
    process: Child | None = None
    started_at: float = -math.inf
    pause: float = 0.0
    starts_at: float = -math.inf
    last_exit: str = ""
    exits: int = 0

    def tend(self, now: float) -> None:
        if self.process is None and now >= self.starts_at:
            self.process, self.started_at = self.launch(), now
        elif self.process and self.process.status is not None:
            self.process.kill()
            self.last_exit = f"the {self.name} {self.process.how_it_ended()}"
            self.exits += 1
            self.pause = next_pause(self.pause, now - self.started_at)
            self.process, self.starts_at = None, now + self.pause
            print(f"ladderline: {self.last_exit}. Restarting it in {self.pause:g} s", file=sys.stderr)


class Supervisor:
    """Works on a thread for the length of a `with` block, and stops the workers at its end."""

    def __init__(self, servers: Sequence[Server], workers: Mapping[str, Callable[[], Child]]) -> None:
        self.workers = {name: Worker(name, launch) for name, launch in workers.items()}
        self.failure: str | None = None
        """Why the stack cannot go on, once that is so."""
        self._servers = servers
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="supervisor", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def _run(self) -> None:
        while self.failure is None:
            for server in self._servers:
                if server.process and server.process.status is not None:
                    self.failure = f"{server.name} {server.process.how_it_ended()}"
            try:
                for worker in self.workers.values():
                    worker.tend(time.monotonic())
            except OSError as error:
                self.failure = f"cannot start a worker: {error}"
            if self._stopping.wait(0.2):
                return

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()
        running = [worker.process for worker in self.workers.values() if worker.process]
        for process in running:
            process.send_signal(signal.SIGTERM)
        deadline = time.monotonic() + _STOP_SECONDS
        # One SIGTERM each: some servers take a second as an order to drop their work.
        while time.monotonic() < deadline and any(process.status is None for process in running):
            time.sleep(0.02)
        for process in running:
            process.kill()
