"""The `serve` process: listens, answers, and finishes its requests when told to stop."""

import asyncio
import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from ladderline.pipeline.store.store import open_store
from ladderline.schemas.config import HttpConfig
from ladderline.schemas.errors import ServiceError
from ladderline.workers.api.access import check_tokens
from ladderline.workers.api.app import create_app
from ladderline.workers.api.gateway import Gateway
from ladderline.workers.api.services import Services
from ladderline.workers.process import Process

_log = logging.getLogger(__name__)
_GRACE_SECONDS = 5


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The process has its own handlers."""
        yield


def _listen(config: HttpConfig) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(config.host, config.port, type=socket.SOCK_STREAM)[0]
        # Several processes with one config share the port, and the system spreads connections over them.
        listener = socket.create_server(address, family=family, backlog=1024, reuse_port=config.port != 0)
    except OSError as error:
        raise ServiceError(
            f"cannot listen on {config.host}:{config.port} ({error.strerror}); see [http] host and port"
        ) from None
    # Connections inherit it. Without it, a body waits 40 ms for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


async def run_api(process: Process) -> None:
    config = process.config
    check_tokens(config.http)
    async with open_store(config.redis, wait_until=process.stopping) as store:
        gateway = Gateway(config, store)
        server = _Server(
            uvicorn.Config(
                create_app(Services(config, store, gateway)),
                interface="asgi3",
                lifespan="off",
                ws="none",
                log_config=None,
                access_log=False,
                server_header=False,
                timeout_graceful_shutdown=_GRACE_SECONDS,
            )
        )
        with _listen(config.http) as listener:
            host, port = listener.getsockname()[:2]
            _log.info("the ladder page is at http://%s:%d/", f"[{host}]" if ":" in host else host, port)
            serving = asyncio.create_task(server.serve([listener]))
            while not (process.stopping.is_set() or serving.done()):
                process.ready = True
                process.progressed()
                await process.rest(1)
            process.ready, server.should_exit = False, True
            gateway.stop_waiting()
            await serving
        await gateway.close()
