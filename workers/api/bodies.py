"""Reads a request's body within its limits, and checks every event in it before any is sent."""

import asyncio
import time
from typing import Any, TypeVar, get_args

import msgspec
from litestar import Request
from litestar.exceptions import HTTPException

from ladderline.pipeline.entry.typos import check_fields
from ladderline.schemas.api import BATCH, BODY_BYTES
from ladderline.schemas.decoding import decode_event
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Event, Match, OperatorCommand

T = TypeVar("T")

BODY_SECONDS = 30
COMMAND_TYPES = [kind.__struct_config__.tag for kind in get_args(OperatorCommand)]


async def read_body(request: Request[Any, Any, Any]) -> bytes:
    """The application stops reading at BODY_BYTES, or at once if the declared length is greater."""
    try:
        async with asyncio.timeout(BODY_SECONDS):
            return await request.body()
    except TimeoutError:
        raise HTTPException(f"the body took more than {BODY_SECONDS} s to arrive", status_code=408) from None
    except HTTPException as error:
        if error.status_code == 413:
            raise HTTPException(
                f"the body is over the limit of {BODY_BYTES:,} bytes", status_code=413
            ) from None
        raise InputError("the body did not arrive whole") from None


def decode(raw: bytes | msgspec.Raw, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(raw, type=kind)
    except RecursionError:
        raise InputError("the body is nested too deep") from None
    except msgspec.ValidationError as error:
        raise InputError(str(error)[:400]) from None
    except ValueError as error:
        raise InputError(f"the body is not JSON in UTF-8: {error}") from None


def _event(raw: bytes | msgspec.Raw, ladder: str | None, types: list[str], *, strict: bool) -> Event:
    """`type` may be left out if there is one choice, and `ladder` always. `strict` refuses unknown fields."""
    fields: dict[str, Any] = decode(raw, dict[str, msgspec.Raw])
    only = types[0] if len(types) == 1 else None
    fields["type"] = decode(fields["type"], object) if "type" in fields else only
    if fields["type"] not in types:
        raise InputError(f"type: this route takes only {', '.join(types)}")
    if fields["type"] == "delete-ladder" and ladder is None and "ladder" not in fields:
        raise InputError("ladder: name the one to delete; it is never taken to be `default`")
    fields.setdefault("ladder", ladder or "default")
    now = time.time_ns() // 1_000_000
    event = decode_event(msgspec.json.encode(fields), now)
    if ladder not in (None, event.ladder):
        raise InputError(f"ladder: the body says {event.ladder!r}, and the address says {ladder!r}")
    if strict:
        check_fields(decode(raw, object), event)
    return event


def matches_in(body: bytes, ladder: str | None, *, strict: bool) -> list[Match]:
    """The body is one match, or an array of them."""
    if not body.lstrip().startswith(b"["):
        return [_event(body, ladder, ["match"], strict=strict)]  # type: ignore[list-item]
    items = decode(body, list[msgspec.Raw])
    if not 0 < len(items) <= BATCH:
        raise InputError(f"a batch is 1 to {BATCH:,} matches, and this has {len(items):,}")
    matches: list[Any] = []
    for at, item in enumerate(items):
        try:
            matches.append(_event(item, ladder, ["match"], strict=strict))
        except InputError as error:
            raise InputError(f"[{at}] {error}; no match of the batch was taken") from None
    return matches


def command_in(body: bytes, ladder: str | None) -> OperatorCommand:
    """The body's command. It is never a solve or a change of settings, since the API signs what it sends."""
    command = _event(body, ladder, COMMAND_TYPES, strict=True)
    # What goes to Kafka is the command written out again, which can be longer than it came.
    return decode_event(msgspec.json.encode(command))  # type: ignore[return-value]
