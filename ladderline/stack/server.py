"""What Kafka and Redis share: a folder, a port, and a process that can end and start again."""

import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from ladderline.schemas.errors import ServiceError
from ladderline.stack.child import Child
from ladderline.stack.ports import LOOPBACK, free_port

_START_SECONDS = 180


class Server(ABC):
    """Keeps its port and its data from one `start` to the next. A `with` block starts and stops it.

    `settings` are the server's own, and override the stack's. A change applies at the next start.
    Given a `password` of letters and digits, it lets no one in without that.
    """

    name: str
    _ready_line: str

    def __init__(
        self,
        directory: Path,
        *,
        port: int = 0,
        settings: Mapping[str, object] | None = None,
        log: Path | None = None,
        password: str | None = None,
    ) -> None:
        self.directory = directory.absolute()
        self.port = port or free_port()
        self.settings = dict(settings or {})
        self.log = log or self.directory / "server.log"
        self.password = password
        self.process: Child | None = None

    @property
    def address(self) -> str:
        return f"{LOOPBACK}:{self.port}"

    @abstractmethod
    def _prepare(self) -> list[str | Path]:
        """Writes what the server reads at start, and returns its command."""

    def start(self) -> None:
        """Returns once clients can connect, at once if it is running. Raises ServiceError if it ends."""
        if self.process and self.process.status is None:
            return
        self.kill()
        self.directory.mkdir(parents=True, exist_ok=True)
        self.directory.chmod(0o700)  # it holds the password, as well as the data
        self.process = Child(self._prepare(), self.log, directory=self.directory)
        try:
            self._await_ready(self.process)
        except BaseException:
            self.kill()
            raise

    def _await_ready(self, process: Child) -> None:
        # Its own word, since an open port could be a stranger's, or open before the data is loaded.
        deadline = time.monotonic() + _START_SECONDS
        while self._ready_line not in process.output():
            if process.status is not None:
                raise ServiceError(f"{self.name} did not start: it {process.how_it_ended()}")
            if time.monotonic() > deadline:
                raise ServiceError(f"{self.name} was not ready after {_START_SECONDS} s; see {self.log}")
            time.sleep(0.02)

    def stop(self) -> None:
        if self.process:
            self.process.stop()

    def kill(self) -> None:
        if self.process:
            self.process.kill()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
