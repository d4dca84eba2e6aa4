"""Signatures: the `signature` header holds the hex HMAC-SHA256 of the record's value."""

import hmac

from ladderline.pipeline.broker.sender import Headers
from ladderline.schemas.config import CommandsConfig
from ladderline.schemas.errors import InputError

HEADER = "signature"


def _signature(key: str, value: bytes) -> bytes:
    return hmac.new(key.encode(), value, "sha256").hexdigest().encode()


def sign(config: CommandsConfig, value: bytes) -> Headers:
    return [(HEADER, _signature(config.key, value))] if config.key else []


def verify(config: CommandsConfig, value: bytes, headers: Headers) -> None:
    """Raises InputError if a key is set and the record is not signed by it or by an old one."""
    if not config.key:
        return
    given = dict(headers).get(HEADER)
    if not given:
        raise InputError(f"{HEADER}: the header is missing, and every record but a match must be signed")
    if not any(
        hmac.compare_digest(given.lower(), _signature(key, value)) for key in [config.key, *config.old_keys]
    ):
        raise InputError(f"{HEADER}: the header does not match the record under the configured key")
