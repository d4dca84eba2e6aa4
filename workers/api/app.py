"""The application: routes, the page, and what every answer has in common."""

import asyncio
import gc
import logging
import time
from typing import Any
from zlib import crc32

from litestar import Litestar, Request, Response, route
from litestar.datastructures import State
from litestar.exceptions import HTTPException, ValidationException
from litestar.handlers import HTTPRouteHandler
from litestar.routes import HTTPRoute
from litestar.types import ASGIApp, Message, Receive, Scope, Send

from ladderline.pipeline.store.connection import REDIS_ERRORS
from ladderline.pipeline.views.source import NotFound
from ladderline.schemas.api import BODY_BYTES, Problem
from ladderline.schemas.errors import InputError, NotReady, ServiceError
from ladderline.workers import metrics
from ladderline.workers.api.gateway import Gateway
from ladderline.workers.api.hosts import check_host
from ladderline.workers.api.openapi import api_router, document
from ladderline.workers.api.pages import MEDIA_TYPES, page_files
from ladderline.workers.api.parameters import check_query, parameters_of
from ladderline.workers.api.routing import AnyRequest

_log = logging.getLogger(__name__)

_OBJECTS_BETWEEN_COLLECTIONS = 20_000
_RETRY = {"retry-after": "2"}
_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        b"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cache-control", b"no-cache"),
]


def _file_route(paths: list[str], content: bytes, media_type: str) -> HTTPRouteHandler:
    tag = f'"{crc32(content):08x}"'

    async def send_file(request: AnyRequest) -> Response[bytes]:
        if request.headers.get("if-none-match") == tag:
            return Response(b"", status_code=304, media_type=media_type, headers={"etag": tag})
        return Response(content, media_type=media_type, headers={"etag": tag})

    return route(paths, http_method=["GET", "HEAD"])(send_file)


@route("/openapi.json", http_method="GET", sync_to_thread=True)
def _openapi() -> Response[bytes]:
    return Response(document(), media_type="application/json")


def _problem(scope: Scope, error: BaseException) -> tuple[int, Problem, dict[str, str]]:
    """The answer's status, body and headers."""
    if isinstance(error, ValidationException) and isinstance(error.extra, list):
        return 400, Problem("; ".join(f"{fault.get('key')}: {fault['message']}" for fault in error.extra)), {}
    if isinstance(error, HTTPException) and error.status_code < 500:
        return error.status_code, Problem(error.detail), error.headers or {}
    if isinstance(error, InputError):
        return 404 if isinstance(error, NotFound) else 400, Problem(str(error)), {}
    if isinstance(error, NotReady):
        return 503, Problem(str(error), "catching_up"), _RETRY
    if isinstance(error, asyncio.CancelledError):
        return 503, Problem("the API is stopping; send the same request again shortly"), _RETRY
    if isinstance(error, (ServiceError, *REDIS_ERRORS)):
        # The cause names servers, so it goes to the log and not to the public.
        _log.warning("%s %s: %s", scope.get("method"), scope["path"], error)
        return 503, Problem("a server behind the API is away; send the same request again shortly"), _RETRY
    _log.error("%s %s failed", scope.get("method"), scope["path"], exc_info=error)
    return 500, Problem("the request failed; the server's log has the cause"), {}


def _failure(scope: Scope, error: BaseException) -> Response[Problem]:
    status, problem, headers = _problem(scope, error)
    return Response(problem, status_code=status, headers=headers, media_type="application/json")


def create_app(gateway: Gateway, hosts: frozenset[str] | None = None) -> ASGIApp:
    """`hosts` are the only names that it answers to. A request whose task is cancelled gets a 503."""
    files = [
        _file_route(
            [f"/{name}", *["/"] * (name == "index.html")], content, MEDIA_TYPES[name.rpartition(".")[2]]
        )
        for name, content in page_files().items()
    ]
    inner = Litestar(
        [api_router(), _openapi, *files],
        state=State({"gateway": gateway}),
        exception_handlers={Exception: lambda request, error: _failure(request.scope, error)},
        request_max_body_size=BODY_BYTES,
        openapi_config=None,
        logging_config=None,
    )
    taken: dict[tuple[str, object], dict[str, bool]] = {
        (found.path, method): parameters_of(handler)
        for found in inner.routes
        if isinstance(found, HTTPRoute) and found.path.startswith("/v1/")
        for handler in found.route_handlers
        for method in handler.http_methods - {"OPTIONS"}
    }
    # Otherwise a fifth of the time goes on looking for garbage among the libraries' own objects.
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    known = {path for path, _ in taken}

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        started, has_begun = time.perf_counter(), False

        async def finish(message: Message) -> None:
            nonlocal has_begun
            if message["type"] == "http.response.start":
                start: Any = message
                start["headers"], has_begun = [*start["headers"], *_HEADERS], True
                label = scope["path"] if scope["path"] in known else "other"
                metrics.count_request(label, start["status"], time.perf_counter() - started)
            await send(message)

        try:
            for name, value in scope["headers"]:
                if name == b"host" and hosts:
                    check_host(value, hosts)
            if parameters := taken.get((scope["path"].rstrip("/"), scope.get("method", ""))):
                check_query(scope["query_string"], parameters)
            await inner(scope, receive, finish)
        except (HTTPException, InputError, asyncio.CancelledError) as error:
            if not has_begun:
                answer = _failure(scope, error).to_asgi_response(None, Request(scope))
                await answer(scope, receive, finish)

    return app
