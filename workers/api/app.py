"""The application: routes, the page, and what every answer has in common."""

import gc
import logging
import time
from typing import Any
from zlib import crc32

from litestar import Litestar, Response, route
from litestar.datastructures import State
from litestar.exceptions import HTTPException, ValidationException
from litestar.handlers import HTTPRouteHandler
from litestar.routes import HTTPRoute
from litestar.types import ASGIApp, Message, Receive, Scope, Send

from ladderline.pipeline.store.connection import REDIS_ERRORS
from ladderline.pipeline.views.source import NotFound
from ladderline.schemas.api import BODY_BYTES, Problem
from ladderline.schemas.errors import InputError, ServiceError
from ladderline.workers import metrics
from ladderline.workers.api.openapi import api_router, document
from ladderline.workers.api.pages import MEDIA_TYPES, page_files
from ladderline.workers.api.parameters import ignored_header, parameters_of
from ladderline.workers.api.services import AnyRequest, Services

_log = logging.getLogger(__name__)

_OBJECTS_BETWEEN_COLLECTIONS = 20_000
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


def _problem(request: AnyRequest, error: Exception) -> Response[Problem]:
    headers: dict[str, str] = {}
    if isinstance(error, ValidationException) and isinstance(error.extra, list):
        status, message = 400, "; ".join(f"{fault.get('key')}: {fault['message']}" for fault in error.extra)
    elif isinstance(error, HTTPException) and error.status_code < 500:
        status, message, headers = error.status_code, error.detail, error.headers or {}
    elif isinstance(error, InputError):
        status, message = 404 if isinstance(error, NotFound) else 400, str(error)
    elif isinstance(error, (ServiceError, *REDIS_ERRORS)):
        # The cause names servers, so it goes to the log and not to the public.
        _log.warning("%s %s: %s", request.method, request.scope["path"], error)
        status, headers = 503, {"retry-after": "2"}
        message = "a server behind the API is away; send the same request again shortly"
    else:
        _log.error("%s %s failed", request.method, request.scope["path"], exc_info=error)
        status, message = 500, "the request failed; the server's log has the cause"
    return Response(Problem(message), status_code=status, headers=headers, media_type="application/json")


def create_app(services: Services) -> ASGIApp:
    files = [
        _file_route(
            [f"/{name}", *["/"] * (name == "index.html")], content, MEDIA_TYPES[name.rpartition(".")[2]]
        )
        for name, content in page_files().items()
    ]
    inner = Litestar(
        [api_router(), _openapi, *files],
        state=State({"services": services}),
        exception_handlers={Exception: _problem},
        request_max_body_size=BODY_BYTES,
        openapi_config=None,
        logging_config=None,
    )
    taken: dict[tuple[str, object], set[str]] = {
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
        started = time.perf_counter()

        async def finish(message: Message) -> None:
            if message["type"] == "http.response.start":
                start: Any = message
                start["headers"] = [*start["headers"], *_HEADERS]
                if (parameters := taken.get((scope["path"], scope.get("method", "")))) is not None:
                    start["headers"] += ignored_header(scope["query_string"], parameters)
                label = scope["path"] if scope["path"] in known else "other"
                metrics.count_request(label, start["status"], time.perf_counter() - started)
            await send(message)

        await inner(scope, receive, finish)

    return app
