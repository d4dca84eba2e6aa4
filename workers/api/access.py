"""Who may write, and who may see what only the operator should."""

import hashlib
import hmac
from typing import Any

from litestar.exceptions import HTTPException
from litestar.handlers import BaseRouteHandler

from ladderline.schemas.config import HttpConfig
from ladderline.schemas.errors import InputError
from ladderline.workers.api.routing import AnyConnection, gateway


def check_tokens(config: HttpConfig) -> None:
    if config.token and config.token == config.operator_token:
        raise InputError(
            "http.operator_token: it is the same as http.token, so a game server could ban players"
        )


def carries(request: AnyConnection, setting: str) -> bool:
    """Whether the request has the token that a setting of `[http]` holds."""
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not (token := getattr(gateway(request).config.http, setting)):
        return False
    # Digests are compared, so that the time taken does not depend on the token's length either.
    digests = (hashlib.sha256(text).digest() for text in (given.strip().encode("latin-1"), token.encode()))
    return hmac.compare_digest(*digests)


def needs(setting: str) -> dict[str, Any]:
    """A route's options, so that it is refused before its body is read, but for the token in `setting`."""

    async def guard(request: AnyConnection, _route: BaseRouteHandler) -> None:
        if not getattr(gateway(request).config.http, setting):
            raise HTTPException(f"this route is off until [http] {setting} is set", status_code=403)
        if not carries(request, setting):
            raise HTTPException(
                f"this route needs the header `Authorization: Bearer …`, with the value of [http] {setting}",
                status_code=401,
                headers={"WWW-Authenticate": "Bearer"},
            )

    return {"security": [{setting: []}], "guards": [guard]}


def is_operator(request: AnyConnection) -> bool:
    return carries(request, "operator_token")
