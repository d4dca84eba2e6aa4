"""The whole stack in one folder: servers, topics, workers and a config file."""

import asyncio
import fcntl
import functools
import itertools
import os
import shutil
import signal
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from ladderline.pipeline.broker.broker import open_broker
from ladderline.pipeline.broker.homes import Signing
from ladderline.pipeline.broker.signatures import check_key
from ladderline.pipeline.broker.topics import MATCHES, ensure_topics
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
    "matchmaker": ("worker", "matchmaker"),
    "api": ("serve",),
}
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_START_SECONDS = 300
_START_TRIES = 3
_LEAST_FREE_MIB = 32  # with less, Kafka may fail halfway through its start, and hide the cause
_REWRITE_SECONDS = 86_400
# With one copy of the data, only the disk outlasts a power cut. It holds for topics that exist already too.
_SYNC_EACH_WRITE = {"log.flush.interval.messages": 1}


@dataclass(frozen=True)
class Stack:
    config: Config
    config_path: Path
    logs: Path
    _supervisor: Supervisor
    _redis: RedisServer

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
            self._redis.rewrite_files()
            next_rewrite = time.monotonic() + _REWRITE_SECONDS
            while time.monotonic() < next_rewrite:
                self.check()
                time.sleep(0.2)

    def _await_workers(self) -> None:
        """Waits until each worker's process, and not one from an earlier run, says that it is ready.

        Then prints what any of them came across as it started, such as a log that has lost records.
        """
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
        for note in itertools.chain(*asyncio.run(self._notes_of_ready_processes()).values()):
            print(note, file=sys.stderr)

    async def _notes_of_ready_processes(self) -> dict[int, list[str]]:
        async with open_store(self.config.redis) as store:
            return {worker.pid: worker.notes for worker in await Presence(store).running() if worker.ready}

    def _unready(self) -> list[Worker]:
        ready, workers = asyncio.run(self._notes_of_ready_processes()), self._supervisor.workers.values()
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
            if shutil.disk_usage(directory).free < _LEAST_FREE_MIB << 20:
                raise ServiceError(
                    f"the disk that holds {directory} is full; free at least {_LEAST_FREE_MIB} MiB"
                )
            file = ConfigFile(directory)
            file.withdraw()
            config, kafka_port, redis_port = file.prepare(*layers)
            logs.mkdir(exist_ok=True)
            logs.chmod(0o700)
            redis = RedisServer(
                directory / "redis", port=redis_port, log=logs / "redis.log", password=config.redis.password
            )
            kafka = KafkaServer(
                directory / "kafka",
                port=kafka_port,
                log=logs / "kafka.log",
                password=config.kafka.password,
                settings=_SYNC_EACH_WRITE,
            )
            with _compiling(logs) if workers else nullcontext():
                servers = [running.enter_context(redis), running.enter_context(kafka)]
                asyncio.run(ensure_topics(config.kafka, repair=True))
                config = asyncio.run(_begin_signing(config, file))
            rescue_dir = config.rater.rescue_dir or str(directory / "rescued")
            launchers = {
                name: functools.partial(_launch, name, file.saved, logs, rescue_dir) for name in WORKERS
            }
            supervisor = running.enter_context(Supervisor(servers, launchers if workers else {}))
            stack = Stack(config, file.path, logs, supervisor, redis)
            stack._await_workers()
            running.enter_context(file.announced())
            yield stack
        finally:
            _ignore_stop_signals()


@contextmanager
def _compiling(logs: Path) -> Iterator[None]:
    """Compiles the engine while the block downloads and starts the servers, and once for all the workers."""
    command = [sys.executable, "-P", "-m", "ladderline.pipeline.ladder.rehearsal"]
    child = Child(command, logs / "compiling.log", environment=stack_environment())
    try:
        yield
        child.wait()  # if it failed, so will the rater, which then gives the cause
    finally:
        child.kill()


async def _begin_signing(config: Config, file: ConfigFile) -> Config:
    """Returns the config with a key. Commands that are on the log by now, rated or not, need no signature."""
    async with open_broker(config) as broker:
        signing = await broker.homes.signing_now()
        check_key(config.commands, signing)  # a new key would not do for a log that is signed with another
        if not config.commands.key and not config.commands.allow_unsigned:
            config = file.add_signing_key()
        if config.commands.key and signing is None:
            await broker.homes.claim([Signing(await broker.ends(MATCHES))])
    return config


def _launch(name: str, config: Path, logs: Path, rescue_dir: str) -> Child:
    # -P, or a folder named `workers` or `schemas` in the user's directory would be imported for ours.
    command: list[str | Path] = [sys.executable, "-P", "-m", "ladderline", "--config", config, *WORKERS[name]]
    environment = {"LADDERLINE_RATER_RESCUE_DIR": rescue_dir} | stack_environment()
    return Child(command, logs / f"{name}.log", environment=environment)


@contextmanager
def _claimed(directory: Path) -> Iterator[None]:
    """The system drops the lock however its holder ends, so none goes stale."""
    try:
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        _make_private(directory)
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


def _make_private(directory: Path) -> None:
    """Closes the folder to other users, unless it is another's, or is shared as /tmp is."""
    mode = directory.stat().st_mode
    if mode & 0o077 and not mode & stat.S_ISVTX:
        with suppress(PermissionError):
            directory.chmod(0o700)
            print(f"Only you can now open {directory}, since it holds the stack's passwords", file=sys.stderr)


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
