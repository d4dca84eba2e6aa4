"""OAUTHBEARER tokens. A command prints them, so that any provider will do and none is a dependency."""

import asyncio
import subprocess
import threading
import time
from functools import lru_cache

from aiokafka.abc import AbstractTokenProvider
from aiokafka.errors import AuthenticationFailedError

from ladderline.schemas.config import KafkaConfig

_REUSE_SECONDS = 30  # a client opens several connections at once, and each asks
_COMMAND_SECONDS = 20
_one_at_a_time = threading.Lock()


class CommandTokens(AbstractTokenProvider):  # type: ignore[misc]
    def __init__(self, config: KafkaConfig) -> None:
        self._command, self._extensions = tuple(config.token_command), config.sasl_extensions

    async def token(self) -> str:
        return await asyncio.to_thread(self._recent)

    def _recent(self) -> str:
        with _one_at_a_time:
            return _run(self._command, time.monotonic() // _REUSE_SECONDS)

    def extensions(self) -> dict[str, str]:
        return dict(pair.split("=", 1) for pair in self._extensions)


@lru_cache(maxsize=8)
def _run(command: tuple[str, ...], _period: float) -> str:
    """No error quotes the command or what it printed, since either may hold a secret."""
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_COMMAND_SECONDS
        )
    except OSError as error:
        problem = f"cannot be run ({error.strerror})"
    except subprocess.TimeoutExpired:
        problem = f"took over {_COMMAND_SECONDS} s"
    else:
        words = done.stdout.split()
        if not done.returncode and len(words) == 1 and words[0].isascii():
            return words[0].decode()
        problem = f"exited with status {done.returncode}" if done.returncode else "must print only the token"
    raise AuthenticationFailedError(f"kafka.token_command {problem}")
