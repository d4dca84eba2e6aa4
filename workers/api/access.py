"""Who may write, and who may see what only the operator should."""

import hashlib
import hmac
from typing import Any

from litestar import Request
from litestar.exceptions import HTTPException

from ladderline.schemas.api import Access
from ladderline.schemas.config import HttpConfig
from ladderline.schemas.errors import InputError


def check_tokens(config: HttpConfig) -> None:
    if config.token and config.token == config.operator_token:
        raise InputError(
            "http.operator_token: it is the same as http.token, so a game server could ban players"
        )


def _carries(request: Request[Any, Any, Any], token: str | None) -> bool:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    # Digests are compared, so that the time taken does not depend on the token's length either.
    digests = (
        hashlib.sha256(text).digest() for text in (given.strip().encode("latin-1"), (token or "").encode())
    )
    return hmac.compare_digest(*digests) and bool(token) and scheme.lower() == "bearer"


def require(request: Request[Any, Any, Any], config: HttpConfig, setting: str) -> None:
    """Refuses the request, before its body is read, unless it has the token that `setting` holds."""
    token = getattr(config, setting)
    if not token:
        raise HTTPException(f"this route is off until [http] {setting} is set", status_code=403)
    if not _carries(request, token):
        raise HTTPException(
            f"this route needs the header `Authorization: Bearer …`, with the value of [http] {setting}",
            status_code=401,
            headers={"WWW-Authenticate": "Bearer"},
        )


def is_operator(request: Request[Any, Any, Any], config: HttpConfig) -> bool:
    return "authorization" in request.headers and _carries(request, config.operator_token)


def access_of(request: Request[Any, Any, Any], config: HttpConfig) -> Access:
    operate = is_operator(request, config)
    return Access(operate or _carries(request, config.token), operate)
