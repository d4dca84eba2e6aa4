"""What the routes share: their way to the ladders, and the parameters that many of them take."""

import asyncio
from collections.abc import Coroutine
from typing import Annotated, Any, TypeVar

from litestar import Request
from litestar.connection import ASGIConnection
from litestar.params import Parameter

from ladderline.schemas import limits
from ladderline.schemas.api import PAGE
from ladderline.schemas.errors import InputError
from ladderline.workers.api.gateway import Gateway

T = TypeVar("T")
AnyConnection = ASGIConnection[Any, Any, Any, Any]
AnyRequest = Request[Any, Any, Any]


def text(description: str) -> Any:
    return Parameter(min_length=1, max_length=limits.ID_BYTES, description=description)


LadderName = Annotated[str, text("The ladder's name.")]
PlayerId = Annotated[str, text("A player's id.")]
Offset = Annotated[int, Parameter(ge=0, le=2**31, description="Places to skip: the last page's `next`.")]
Limit = Annotated[int, Parameter(ge=1, le=PAGE, description="The most rows to give.")]


def gateway(request: AnyConnection) -> Gateway:
    found: Gateway = request.app.state["gateway"]
    return found


async def unless_client_leaves(request: AnyRequest, work: Coroutine[Any, Any, T]) -> T:
    """Cancels `work` if the connection closes first. The request's body must have been read."""

    async def departure() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    working, leaving = asyncio.create_task(work), asyncio.create_task(departure())
    try:
        await asyncio.wait([working, leaving], return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise InputError("the client left before the answer")
        return working.result()
    finally:
        working.cancel()
        leaving.cancel()
