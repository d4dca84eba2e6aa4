"""Names the query parameters that a route does not take, so that a misspelt one is noticed."""

from collections.abc import Container
from urllib.parse import parse_qsl, quote

from litestar.handlers import HTTPRouteHandler

from ladderline.schemas.api import IGNORED_HEADER

_MOST_NAMES, _LONGEST_NAME = 10, 40  # keeps the header under what proxies allow


def parameters_of(handler: HTTPRouteHandler) -> set[str]:
    return set(handler.parsed_fn_signature.parameters) - {"request"}


def ignored_header(query: bytes, taken: Container[str]) -> list[tuple[bytes, bytes]]:
    """No header if there is none. The names are percent-encoded, with commas between."""
    given = parse_qsl(query.decode(errors="replace"), keep_blank_values=True)
    names = list(
        dict.fromkeys(quote(name[:_LONGEST_NAME], safe="") for name, _ in given if name not in taken)
    )
    return [(IGNORED_HEADER.encode(), ", ".join(names[:_MOST_NAMES]).encode())] if names else []
