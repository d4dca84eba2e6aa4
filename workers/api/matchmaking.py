"""The routes that make matches: from the matchmaker's queues, or from a queue that the caller keeps."""

from typing import Annotated

import msgspec
from litestar import Response, delete, get, post
from litestar.exceptions import HTTPException
from litestar.params import Parameter

from ladderline.pipeline.client.tickets import TicketRefused
from ladderline.pipeline.views.queues import lobbies, pairs
from ladderline.schemas.api import Pairs, Queue
from ladderline.schemas.errors import InputError
from ladderline.schemas.lobbies import Lobbies, LobbyRequest
from ladderline.schemas.queues import LONGEST_POLL, Enter, QueueReports, TicketState, decode_ticket_record
from ladderline.workers.api.access import needs
from ladderline.workers.api.bodies import decode, read_body
from ladderline.workers.api.routing import AnyRequest, LadderName, gateway, text, unless_client_leaves

_Queue = Annotated[str, text("The queue's name.")]
_TicketId = Annotated[str, text("The ticket's id.")]
_Wait = Annotated[
    float, Parameter(ge=0, le=LONGEST_POLL, description="Seconds to wait for the ticket to stop waiting.")
]
_STATUS_OF_CAUSE = {"banned": 409, "conflict": 409, "full": 429}


@post("/tickets", tags=["matchmaking"], status_code=200, **needs("token"))
async def submit_ticket(request: AnyRequest) -> Response[TicketState]:
    """Puts a player or a party in a queue. A repeat changes nothing, so it is safe to retry.

    It is a 409 if a player is banned or is waiting in another ticket of the queue, or if the `ticket_id` was
    used for other content. It is a 429 if the queue has 50,000 tickets. A refused id is spent.

    A 202 means that Kafka has the ticket, and no matchmaker checked it within 2 s. If one then refuses it, it
    is `cancelled`, with the `reason`. A ticket is at most 64 KiB.
    """
    ticket = decode_ticket_record(await read_body(request))
    if not isinstance(ticket, Enter):
        raise InputError("type: this route takes only ticket")
    decode_ticket_record(msgspec.json.encode(ticket))  # as Kafka gets it, which can be longer than it came
    try:
        state, is_checked = await gateway(request).tickets.enter(ticket)
    except TicketRefused as refusal:
        raise HTTPException(str(refusal), status_code=_STATUS_OF_CAUSE.get(refusal.cause, 400)) from None
    return Response(state, status_code=200 if is_checked else 202)


@get("/ticket", tags=["matchmaking"], **needs("token"))
async def ticket(request: AnyRequest, queue: _Queue, ticket_id: _TicketId, wait: _Wait = 0) -> TicketState:
    """Says what has become of a ticket, for at least 30 minutes after it came."""
    return await unless_client_leaves(request, gateway(request).tickets.look_up(queue, ticket_id, wait))


@delete("/ticket", tags=["matchmaking"], status_code=200, **needs("token"))
async def cancel_ticket(request: AnyRequest, queue: _Queue, ticket_id: _TicketId) -> TicketState:
    """Takes a ticket out of its queue. If a lobby came first, the answer is `matched`, with that lobby.

    It never answers `waiting`. After a 503 the ticket may still be placed, so ask again.
    """
    return await gateway(request).tickets.cancel(queue, ticket_id)


@get("/queues", tags=["matchmaking"], **needs("operator_token"))
async def queues(request: AnyRequest) -> QueueReports:
    """Each queue's length, waits and evenness, and the chances that it promised beside the results."""
    return QueueReports(
        [await gateway(request).tickets.report(name) for name in gateway(request).config.queues]
    )


@post("/lobbies", tags=["matchmaking"], status_code=200, **needs("token"))
async def form_lobbies(request: AnyRequest, ladder: LadderName = "default") -> Lobbies:
    """Makes even lobbies from up to 10,000 tickets. It changes nothing, and stops if the client leaves.

    It supplies the skills, the policy and what a party is worth, and leaves out banned players. It takes up
    to 20,000 players. A bad ticket, or an unknown field, gets a 400 that names it. Before a ladder's first
    match, it answers only for `default` and the ladders that the config names.
    """
    queue, policy = decode(await read_body(request), LobbyRequest), await gateway(request).policy(ladder)
    return await unless_client_leaves(
        request, gateway(request).view_or_empty(ladder, lambda source: lobbies(source, queue, policy))
    )


@post("/pairs", tags=["matchmaking"], status_code=200, **needs("token"))
async def pair_queue(request: AnyRequest, ladder: LadderName = "default") -> Pairs:
    """Pairs up to 1,000 waiting players as the policy advises. It changes nothing.

    An unknown id is taken as a newcomer. Banned players are left out, and pairs are random until there is a
    policy. Before a ladder's first match, it answers only for `default` and those that the config names.
    """
    queue, policy = decode(await read_body(request), Queue), await gateway(request).policy(ladder)
    return await unless_client_leaves(
        request, gateway(request).view_or_empty(ladder, lambda source: pairs(source, queue, policy))
    )
