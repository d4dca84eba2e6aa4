"""Serves /metrics, /healthz and /readyz from threads, so that they answer while the worker is busy."""

import errno
import logging
import socket
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from socketserver import TCPServer
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler

from prometheus_client import make_wsgi_app
from prometheus_client.exposition import ThreadingWSGIServer
from prometheus_client.registry import CollectorRegistry

from ladderline.schemas.config import METRICS_PORTS, MetricsConfig
from ladderline.schemas.errors import InputError

Probe = Callable[[], str | None]  # what is wrong, if anything

_EVERY_ADDRESS = ("", "0.0.0.0", "::")

_log = logging.getLogger(__name__)


class _Handler(WSGIRequestHandler):
    timeout = 10  # or a client that says nothing would keep its thread for ever

    def log_message(self, *_: object) -> None:
        pass


class _Server(ThreadingWSGIServer):
    request_queue_size = 64

    def __init__(self, host: str, port: int) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), _Handler)

    def server_bind(self) -> None:
        """Without HTTPServer's look-up of its own name, which can take many seconds."""
        TCPServer.server_bind(self)
        self.server_name, self.server_port = "ladderline", self.socket.getsockname()[1]
        self.setup_environ()

    def handle_error(self, *_: object) -> None:
        _log.debug("a request for metrics failed", exc_info=True)


def _listen(config: MetricsConfig) -> _Server:
    """Workers that share a machine and a config take the ports from `port` upward."""
    ports = range(config.port, min(config.port + METRICS_PORTS, 2**16))
    for port in ports:
        try:
            return _Server(config.host, port)
        except (OSError, TypeError) as error:  # the second is for a name that cannot be encoded
            if getattr(error, "errno", None) != errno.EADDRINUSE:
                cause = getattr(error, "strerror", None) or error
                raise InputError(f"metrics.host: cannot listen on {config.host}:{port}: {cause}") from None
    raise InputError(f"metrics.port: {ports[0]} to {ports[-1]} are all in use on {config.host}")


def _url(host: str, port: int) -> str:
    if host in _EVERY_ADDRESS:
        host = socket.gethostname()
        with suppress(OSError):
            host = socket.gethostbyname(host)  # a container's name means nothing outside it
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/metrics"


@contextmanager
def serving(config: MetricsConfig, registry: CollectorRegistry, probes: Mapping[str, Probe]) -> Iterator[str]:
    """Gives the URL of the metrics. `probes` are by path."""
    expose = make_wsgi_app(registry)

    def answer(request: dict[str, Any], respond: Callable[..., Any]) -> Iterable[bytes]:
        path = request["PATH_INFO"]
        if path == "/metrics":
            return expose(request, respond)  # type: ignore[no-any-return]
        if path not in probes:
            status, text = "404 Not Found", f"try /metrics, {' or '.join(probes)}"
        elif problem := probes[path]():
            status, text = "503 Service Unavailable", problem
        else:
            status, text = "200 OK", "ok"
        respond(status, [("Content-Type", "text/plain; charset=utf-8")])
        return [f"{text}\n".encode()]

    with _listen(config) as server:
        server.set_app(answer)
        threading.Thread(target=server.serve_forever, args=[0.2], name="probes", daemon=True).start()
        try:
            yield _url(config.host, server.server_port)
        finally:
            server.shutdown()
