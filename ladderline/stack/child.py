"""A child process that cannot outlive its parent."""

import os
import shutil
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from ladderline.schemas.errors import ServiceError

# The guard leads the child's process group and reads a pipe from the parent. The system closes that pipe
# however the parent ends, and the guard then kills the group. Linux's parent-death signal would miss
# grandchildren, fire when the starting thread ends, and leave macOS out.
_GUARD = ("/bin/sh", "-c", "trap '' HUP INT TERM; read line; kill -s KILL 0")
_LOG_BYTES = 16 << 20
_FULL_DISK_BYTES = 1 << 20  # free; a program that fails may first remove what it could not finish


class Child:
    """Starts at once, appending its output to `log`. Call `stop` or `kill` even if it ends by itself.

    It has a process group of its own, so Ctrl-C reaches only the parent, which picks the order of stopping.
    """

    def __init__(
        self,
        command: Sequence[str | Path],
        log: Path,
        *,
        directory: Path | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self.log = log
        log.parent.mkdir(parents=True, exist_ok=True)
        if log.exists() and log.stat().st_size > _LOG_BYTES:
            log.replace(log.with_name(f"{log.name}.1"))
        with log.open("ab") as output:
            self._log_start = output.tell()
            self._guard = subprocess.Popen(
                _GUARD, stdin=subprocess.PIPE, stdout=output, stderr=output, process_group=0
            )
            try:
                self._process = subprocess.Popen(
                    command,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    cwd=directory,
                    env=environment,
                    process_group=self._guard.pid,
                )
            except BaseException:
                self._guard.communicate()
                raise
        self.pid = self._process.pid

    @property
    def status(self) -> int | None:
        """The exit status, negative for a signal, or None while it runs."""
        return self._process.poll()

    def output(self) -> str:
        """What this run has written."""
        with self.log.open("rb") as log:
            log.seek(self._log_start)
            return log.read().decode(errors="replace")

    def how_it_ended(self) -> str:
        """How it ended and where to read more, to follow its name in a message."""
        status = self._process.wait()
        how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        with suppress(OSError):
            if shutil.disk_usage(self.log.parent).free < _FULL_DISK_BYTES:
                how += ", and the disk is full"
        return f"{how}; see {self.log}"

    def send_signal(self, number: signal.Signals) -> None:
        self._process.send_signal(number)

    def wait(self, timeout: float | None = None) -> int:
        return self._process.wait(timeout)

    def finish(self, doing: str) -> None:
        """Waits for a tool to end, and raises ServiceError if it failed."""
        try:
            if self.wait():
                raise ServiceError(f"{doing} failed: it {self.how_it_ended()}")
        finally:
            self.kill()

    def stop(self, patience: float = 20.0) -> int:
        """Asks it to end, and kills it if it has not after `patience` seconds. Returns the exit status."""
        self.send_signal(signal.SIGTERM)
        self.send_signal(signal.SIGCONT)
        with suppress(subprocess.TimeoutExpired):
            self.wait(patience)
        return self.kill()

    def kill(self) -> int:
        """Kills it and whatever it started. Returns the exit status."""
        if self._guard.returncode is None:
            # The guard is not reaped yet, so the group's number cannot have gone to a stranger.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._guard.pid, signal.SIGKILL)
            self._guard.communicate()
        return self.wait()
