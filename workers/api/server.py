"""The `serve` process: listens, answers, and finishes its requests when told to stop."""

import asyncio
import errno
import logging
import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import uvicorn
from litestar.types import ASGIApp

from ladderline.pipeline.client.held import HeldFile
from ladderline.pipeline.store.store import Store, open_store
from ladderline.schemas.config import Config, HttpConfig
from ladderline.schemas.errors import ServiceError
from ladderline.workers.api.access import check_tokens
from ladderline.workers.api.app import create_app
from ladderline.workers.api.file_gateway import FileGateway
from ladderline.workers.api.gateway import Gateway
from ladderline.workers.api.hosts import names_answered
from ladderline.workers.api.live_gateway import LiveGateway
from ladderline.workers.api.protocol import LimitedProtocol
from ladderline.workers.monitoring.presence import Presence
from ladderline.workers.process import Process

_log = logging.getLogger(__name__)
_GRACE_SECONDS = 4  # after a signal, until the requests still running get a 503
_BACKLOG = 1024
_LISTING_TRIES = 30


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The process has its own handlers."""
        yield


async def _listen(config: HttpConfig, store: Store | None) -> socket.socket:
    """Processes of one installation share a port, and the system spreads connections over them."""
    try:
        family, *_, address = socket.getaddrinfo(config.host, config.port, type=socket.SOCK_STREAM)[0]
        try:
            listener = socket.create_server(address, family=family, backlog=_BACKLOG)
        except OSError as error:
            if error.errno != errno.EADDRINUSE or not (store and await _is_ours(store, _url(address))):
                raise
            listener = socket.create_server(address, family=family, backlog=_BACKLOG, reuse_port=True)
    except OSError as error:
        raise ServiceError(
            f"cannot listen on {config.host}:{config.port} ({error.strerror}); see [http] host and port"
        ) from None
    # Only now, so that of two installations that start at once, one finds the port taken.
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
    # Connections inherit it. Without it, a body waits 40 ms for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


async def _is_ours(store: Store, url: str) -> bool:
    """Gives a process that has just taken the port the time to list itself."""
    for _ in range(_LISTING_TRIES):
        if any(
            (each.host, each.url) == (socket.gethostname(), url) for each in await Presence(store).running()
        ):
            return True
        await asyncio.sleep(0.1)
    return False


def _url(address: tuple[Any, ...]) -> str:
    host, port = address[:2]
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/"


def _server(app: ASGIApp, config: HttpConfig) -> _Server:
    return _Server(
        uvicorn.Config(
            app,
            interface="asgi3",
            http=LimitedProtocol,
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=config.keep_alive_seconds,
            timeout_graceful_shutdown=_GRACE_SECONDS + 2,
        )
    )


async def _serve(
    process: Process, gateway: Gateway, store: Store | None, on_listening: Callable[[str], None]
) -> None:
    config = process.config
    with await _listen(config.http, store) as listener:
        hosts = names_answered(config.http, listener.getsockname()[0])
        server = _server(create_app(gateway, hosts), config.http)
        process.url = _url(listener.getsockname())
        on_listening(process.url)
        serving = asyncio.create_task(server.serve([listener]))
        while not (process.stopping.is_set() or serving.done()):
            process.ready = True
            process.progressed()
            await process.rest(1)
        process.ready, server.should_exit = False, True
        gateway.stop_waiting()
        await asyncio.wait([serving], timeout=_GRACE_SECONDS)
        for request in server.server_state.tasks:
            request.cancel()
        await serving


async def run_api(process: Process) -> None:
    check_tokens(process.config.http)
    async with open_store(process.config.redis, wait_until=process.stopping) as store:
        gateway = LiveGateway(process.config, store)
        await _serve(process, gateway, store, partial(_log.info, "the ladder page is at %s"))
        await gateway.close()


async def serve_file(config: Config, held: HeldFile, on_listening: Callable[[str], None]) -> None:
    """Serves a ladder file until SIGINT or SIGTERM. It is no worker, so it has no metrics or probes."""
    check_tokens(config.http)
    process = Process("api", config)
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, process.stopping.set)
    await _serve(process, FileGateway(config, held), None, on_listening)
