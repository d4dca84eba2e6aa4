"""The OpenAPI document. Litestar describes routes and parameters, and msgspec the bodies that it codes."""

from functools import cache
from importlib.metadata import version
from typing import Annotated, Any, get_args, get_type_hints

import msgspec
from litestar import Litestar, Router
from litestar.handlers import HTTPRouteHandler
from litestar.openapi import OpenAPIConfig

from ladderline.schemas import api
from ladderline.schemas.events import Match, OperatorCommand
from ladderline.schemas.lobbies import LobbyRequest
from ladderline.schemas.queues import Enter
from ladderline.workers.api import matchmaking, reads, writes

_ROUTES = [
    found
    for module in (reads, matchmaking, writes)
    for found in vars(module).values()
    if isinstance(found, HTTPRouteHandler)
]
_MATCHES = Match | Annotated[list[Match], msgspec.Meta(min_length=1, max_length=api.BATCH)]
_BODIES: dict[str, Any] = {
    "submit_matches": _MATCHES,
    "submit_by_hand": _MATCHES,
    "submit_command": OperatorCommand,
    "look_up_skills": api.Players,
    "pair_queue": api.Queue,
    "form_lobbies": LobbyRequest,
    "submit_ticket": Enter,
}
_PROBLEMS = {
    "400": "A parameter or the body is not valid.",
    "404": "There is no such ladder, player, match, map, season, policy, queue or ticket.",
    "421": "The `Host` is a name that `[http] allowed_hosts` does not list.",
    "503": "Redis or Kafka is away, the ladder is catching up, or the API is stopping. See `Retry-After`.",
}
_BODY_PROBLEMS = {"408": "The body took over 30 s.", "413": "The body is over 4 MiB."}
_TOKEN_PROBLEMS = {"401": "The token is missing or wrong.", "403": "No token is configured, so this is off."}
_TICKET_PROBLEMS = {"409": "A player is banned or queued, or the id is taken.", "429": "The queue is full."}
_REFERENCE = "#/components/schemas/{name}"
_DESCRIPTION = """\
`ladderline serve` answers JSON under `/v1`, and describes itself at `/openapi.json`. Ids and names go in the
query string, percent-encoded. A parameter that a route does not take gets a 400, unless its name starts with
`_`. A request's headers must arrive within 20 s and 128 KiB. Reads use only Redis, and go on while Kafka is
away. While a ladder is being refilled or upgraded, they get a 503 whose `code` is `catching_up`.

Send a token as `Authorization: Bearer TOKEN`. `[http] token` is for a game server, and
`[http] operator_token` for an operator. Each opens only its own routes, and the two must differ. `farming`,
`smurf` and a command's `reason` are null unless the request carries `operator_token`.
"""


def api_router() -> Router:
    return Router("/v1", route_handlers=_ROUTES)


def _json(description: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"description": description, "content": {"application/json": {"schema": schema}}}


@cache
def document() -> bytes:
    config = OpenAPIConfig(
        title="Ladderline",
        version=version("ladderline"),
        description=_DESCRIPTION,
        use_handler_docstrings=True,
        operation_id_creator=lambda handler, *_: handler.handler_name,
    )
    found = Litestar([api_router()], openapi_config=config, logging_config=None).openapi_schema.to_schema()
    returns = {route.handler_name: get_type_hints(route.fn)["return"] for route in _ROUTES}
    kinds = [*((get_args(kind) or [kind])[0] for kind in returns.values()), *_BODIES.values(), api.Problem]
    (*schemas, problem), components = msgspec.json.schema_components(kinds, ref_template=_REFERENCE)
    answers = dict(zip(returns, schemas, strict=False))
    bodies = dict(zip(_BODIES, schemas[len(returns) :], strict=True))

    for operation in (operation for path in found["paths"].values() for operation in path.values()):
        name, problems = operation["operationId"], dict(_PROBLEMS)
        operation["summary"] = name.replace("_", " ").capitalize()
        operation["responses"] = {"200": _json("The answer.", answers[name])}
        if name.startswith("submit"):
            operation["responses"]["202"] = _json(
                "Kafka has it, and the outcome is not yet known.", answers[name]
            )
        if name == "submit_ticket":
            problems |= _TICKET_PROBLEMS
        if name in bodies:
            operation["requestBody"] = _json("JSON, in UTF-8.", bodies[name]) | {"required": True}
            problems |= _BODY_PROBLEMS
        if "security" in operation:
            problems |= _TOKEN_PROBLEMS
        operation["responses"] |= {status: _json(text, problem) for status, text in sorted(problems.items())}
        for parameter in operation.get("parameters", ()):
            _drop_null(parameter["schema"])
    for kind in (Match, *get_args(OperatorCommand)):
        optional = {"ladder", "type"} if kind is Match else {"ladder"}
        schema = components[kind.__name__]
        schema["required"] = [field for field in schema["required"] if field not in optional]
    components["Enter"]["required"].remove("type")
    bearer = {"type": "http", "scheme": "bearer"}
    found["components"] = {
        "schemas": components,
        "securitySchemes": {"token": bearer, "operator_token": bearer},
    }
    return msgspec.json.encode(found)


def _drop_null(schema: dict[str, Any]) -> None:
    """A query string has no null: an optional parameter is left out."""
    if "oneOf" in schema:
        schema |= next(choice for choice in schema.pop("oneOf") if choice["type"] != "null")
    if "enum" in schema:
        schema |= {"type": "string", "enum": [value for value in schema["enum"] if value is not None]}
