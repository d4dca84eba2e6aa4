"""Refuses a query that a route would read only in part, since its answer would be to another question."""

from urllib.parse import parse_qsl

from litestar.handlers import HTTPRouteHandler

from ladderline.pipeline.entry.typos import did_you_mean
from ladderline.schemas.errors import InputError


def parameters_of(handler: HTTPRouteHandler) -> dict[str, bool]:
    """Whether each may be repeated. Every route takes `ladder`, so that a client can always send it."""
    return {"ladder": False} | {
        name: any(kind.is_non_string_sequence for kind in (field, *field.inner_types))
        for name, field in handler.parsed_fn_signature.parameters.items()
        if name != "request"
    }


def check_query(query: bytes, taken: dict[str, bool]) -> None:
    """A name that starts with `_` is passed over, for clients that add one to get past a cache."""
    seen = set()
    for name, _ in parse_qsl(query.decode(errors="replace"), keep_blank_values=True):
        if name not in taken and not name.startswith("_"):
            hint = did_you_mean(name, taken) or f"it takes {', '.join(taken)}"
            raise InputError(f"{name[:40]}: this route has no such parameter; {hint}")
        if name in seen and not taken.get(name, True):
            raise InputError(f"{name}: it is given twice")
        seen.add(name)
