"""The whole stack in one folder: servers, topics, workers and a config file."""

import asyncio
import fcntl
import functools
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from ladderline.pipeline.broker.topics import ensure_topics
from ladderline.pipeline.store.store import open_store
from ladderline.schemas.config import Config
from ladderline.schemas.errors import InputError, ServiceError
from ladderline.stack.child import Child
from ladderline.stack.kafka import KafkaServer
from ladderline.stack.ports import LOOPBACK
from ladderline.stack.redis import RedisServer
from ladderline.stack.settings import ConfigFile, Settings, stack_environment
from ladderline.stack.supervisor import Supervisor, Worker
from ladderline.workers.monitoring.presence import Presence

WORKERS = {
    "rater": ("worker", "rater"),
    "solver": ("worker", "solver"),
    "simulator": ("worker", "simulator"),
    "api": ("serve",),
}
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_START_SECONDS = 300
_START_TRIES = 3


@dataclass(frozen=True)
class Stack:
    config: Config
    config_path: Path
    logs: Path
    _supervisor: Supervisor

    @property
    def url(self) -> str:
        """The address of the API and the ladder page."""
        host = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(self.config.http.host, self.config.http.host)
        host = f"[{host}]" if ":" in host else host
        return f"http://{host}:{self.config.http.port}"

    def check(self) -> None:
        """Raises ServiceError if a server has died."""
        if self._supervisor.failure:
            raise ServiceError(self._supervisor.failure)

    def wait(self) -> NoReturn:
        """Ends only by KeyboardInterrupt, on a signal to stop, or by ServiceError if a server dies."""
        while True:
            self.check()
            time.sleep(0.2)

    def _await_workers(self) -> None:
        """Until each worker's process, and not one from an earlier run, says that it is ready."""
        deadline = time.monotonic() + _START_SECONDS
        while unready := self._unready():
            self.check()
            if failing := [worker for worker in unready if worker.exits >= _START_TRIES]:
                raise ServiceError(failing[0].last_exit)
            if time.monotonic() > deadline:
                raise ServiceError(
                    f"the {unready[0].name} was not ready after {_START_SECONDS} s; see {self.logs}"
                )
            time.sleep(0.2)

    def _unready(self) -> list[Worker]:
        async def ready_processes() -> set[int]:
            async with open_store(self.config.redis) as store:
                return {worker.pid for worker in await Presence(store).running() if worker.ready}

        ready, workers = asyncio.run(ready_processes()), self._supervisor.workers.values()
        return [worker for worker in workers if not ((process := worker.process) and process.pid in ready)]


@contextmanager
def local_stack(directory: Path, *layers: Settings, workers: bool = True) -> Iterator[Stack]:
    """Runs the stack for the length of the block, which begins once it is ready. Main thread only.

    Each layer is part of a config file, such as `{"solver": {"interval_seconds": 2}}`, and is saved over
    the folder's settings and the layers before it. SIGINT, SIGTERM and SIGHUP raise KeyboardInterrupt,
    which leaves the block as any exception does: the workers stop, and then the servers.
    """
    directory = directory.absolute()
    logs = directory / "logs"
    with _claimed(directory), _interruptible(), ExitStack() as running:
        try:
            file = ConfigFile(directory)
            file.withdraw()
            config, kafka_port, redis_port = file.prepare(*layers)
            redis = RedisServer(directory / "redis", port=redis_port, log=logs / "redis.log")
            kafka = KafkaServer(directory / "kafka", port=kafka_port, log=logs / "kafka.log")
            servers = [running.enter_context(redis), running.enter_context(kafka)]
            asyncio.run(ensure_topics(config.kafka))
            launchers = {name: functools.partial(_launch, name, file.saved, logs) for name in WORKERS}
            supervisor = running.enter_context(Supervisor(servers, launchers if workers else {}))
            stack = Stack(config, file.path, logs, supervisor)
            stack._await_workers()
            running.enter_context(file.announced())
            yield stack
        finally:
            _ignore_stop_signals()


def _launch(name: str, config: Path, logs: Path) -> Child:
    # -P, or a folder named `workers` or `schemas` in the user's directory would be imported for ours.
    command: list[str | Path] = [sys.executable, "-P", "-m", "ladderline", "--config", config, *WORKERS[name]]
    return Child(command, logs / f"{name}.log", environment=stack_environment())


@contextmanager
def _claimed(directory: Path) -> Iterator[None]:
    """The system drops the lock however its holder ends, so none goes stale."""
    try:
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = (directory / "ladderline.lock").open("a+")
    except OSError as error:
        cause = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(f"cannot keep a stack in {directory}: {cause}") from None
    with lock:
        lock.seek(0)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"{directory} is in use by a running stack (process {lock.read().strip()}); "
                "stop it, or choose another --dir"
            ) from None
        lock.truncate(0)
        print(os.getpid(), file=lock, flush=True)
        yield


@contextmanager
def _interruptible() -> Iterator[None]:
    def interrupt(*_: object) -> None:
        _ignore_stop_signals()
        raise KeyboardInterrupt

    before = {number: signal.getsignal(number) for number in _STOP_SIGNALS}
    for number, handler in before.items():
        under_nohup = number == signal.SIGHUP and handler == signal.SIG_IGN
        if not under_nohup:
            signal.signal(number, interrupt)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _ignore_stop_signals() -> None:
    """One request to stop often arrives twice, from the terminal and from `make`. Stopping is bounded."""
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *_: None)
