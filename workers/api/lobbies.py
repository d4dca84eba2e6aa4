"""The route that makes lobbies from a matchmaker's queue."""

from litestar import post

from ladderline.pipeline.views import queues
from ladderline.schemas.lobbies import Lobbies, LobbyRequest
from ladderline.workers.api.bodies import decode, read_body
from ladderline.workers.api.services import AnyRequest, LadderName, services


@post("/lobbies", tags=["matchmaking"], status_code=200)
async def form_lobbies(request: AnyRequest, ladder: LadderName = "default") -> Lobbies:
    """Makes even lobbies from up to 10,000 tickets. It changes nothing, and needs no token.

    It supplies the skills, the policy and what a party is worth, and leaves out banned players. It takes up
    to 20,000 players. A bad ticket gets a 400 that names it.
    """
    queue, policy = decode(await read_body(request), LobbyRequest), await services(request).policy(ladder)
    return await services(request).view_or_empty(ladder, lambda source: queues.lobbies(source, queue, policy))


ROUTES = [form_lobbies]
