"""The routes that change nothing. Ids and names can be any text, so they are never part of a path."""

from typing import Annotated, Literal

from litestar import get, post
from litestar.params import Parameter

from ladderline.pipeline.views import board, history, odds, players, queues
from ladderline.pipeline.views.source import NotFound, Source
from ladderline.schemas import api, limits
from ladderline.schemas.errors import InputError
from ladderline.schemas.policy import Health, Policy
from ladderline.workers.api.access import is_operator, require
from ladderline.workers.api.advice import advice_of
from ladderline.workers.api.bodies import decode, read_body
from ladderline.workers.api.services import AnyRequest, LadderName, Limit, Offset, PlayerId, services, text


def _from_operator(request: AnyRequest) -> bool:
    return is_operator(request, services(request).config.http)


@get("/ladders", tags=["ladder"])
async def list_ladders(request: AnyRequest) -> api.LadderNames:
    """Every ladder's name."""
    return api.LadderNames(await services(request).store.ladders())


@get("/ladder", tags=["ladder"])
async def get_ladder(request: AnyRequest, ladder: LadderName = "default") -> api.LadderSummary:
    """A ladder's size, labels and settings."""
    return await services(request).view(ladder, board.summary)


@get("/version", tags=["ladder"])
async def get_version(request: AnyRequest, ladder: LadderName = "default") -> api.Version:
    """The cheapest way to see whether a ladder has changed."""

    async def version(source: Source) -> api.Version:
        return api.Version(board.version_of(source))

    return await services(request).view(ladder, version)


@get("/leaderboard", tags=["ladder"])
async def get_leaderboard(
    request: AnyRequest,
    ladder: LadderName = "default",
    offset: Offset = 0,
    limit: Limit = 50,
    around: Annotated[str | None, text("Centre the page on this player. Takes no offset or filter.")] = None,
    race: Annotated[str | None, text("Only those who last played this race.")] = None,
    active: Annotated[bool | None, Parameter(description="Only active, or only inactive, players.")] = None,
    search: Annotated[
        str | None, text("Only those whose id or name holds this. A whole id comes first.")
    ] = None,
) -> api.Leaderboard:
    """A page of the standings. A filter looks at 10,000 places a request: follow `next` for more."""
    wanted, flags = board.Filter(race, active, search), _from_operator(request)
    if around is None:
        return await services(request).view(
            ladder, lambda source: board.leaderboard(source, offset, limit, wanted, flags=flags)
        )
    if offset or wanted != board.Filter():
        raise InputError("around: it cannot be combined with offset, race, active or search")
    return await services(request).view(
        ladder, lambda source: board.around(source, around, limit, flags=flags)
    )


@get("/seasons", tags=["ladder"])
async def list_seasons(request: AnyRequest, ladder: LadderName = "default") -> api.Seasons:
    """The seasons that have ended."""

    async def seasons(source: Source) -> api.Seasons:
        return api.Seasons(board.past_seasons(source))

    return await services(request).view(ladder, seasons)


@get("/season", tags=["ladder"])
async def get_season(
    request: AnyRequest,
    season: Annotated[int, Parameter(ge=1, le=limits.SEASONS, description="Its number, from 1.")],
    ladder: LadderName = "default",
    offset: Offset = 0,
    limit: Limit = 50,
) -> api.SeasonStandings:
    """A page of a past season's final standings."""
    return await services(request).view(
        ladder, lambda source: board.season_standings(source, season, offset, limit)
    )


@get("/balance", tags=["ladder"])
async def get_balance(
    request: AnyRequest,
    ladder: LadderName = "default",
    map: Annotated[str | None, text("Only this map.")] = None,
) -> api.LadderBalance:
    """What the ladder has learnt of each map's race matchups, and of the side advantage."""
    return await services(request).view(ladder, lambda source: odds.balance(source, map))


@get("/player", tags=["players"])
async def get_player(request: AnyRequest, player: PlayerId, ladder: LadderName = "default") -> api.Profile:
    """A player's numbers, rank and strengths."""
    flags = _from_operator(request)
    return await services(request).view(ladder, lambda source: players.profile(source, player, flags=flags))


@get("/player/history", tags=["players"])
async def get_history(
    request: AnyRequest,
    player: PlayerId,
    ladder: LadderName = "default",
    limit: Annotated[int, Parameter(ge=1, le=api.PAGE, description="The most matches and commands.")] = 25,
    cursor: Annotated[str | None, text("The last page's `next`.")] = None,
) -> api.HistoryPage:
    """Each change of a player's score, newest first, and why it was that size."""
    reasons = _from_operator(request)
    return await services(request).view(
        ladder, lambda source: history.history(source, player, limit, cursor, reasons=reasons)
    )


@get("/player/chart", tags=["players"])
async def get_chart(
    request: AnyRequest,
    player: PlayerId,
    ladder: LadderName = "default",
    matches: Annotated[int, Parameter(ge=1, le=players.REACH, description="How far back.")] = players.REACH,
) -> api.Chart:
    """Score, skill and floor over a player's latest matches, in at most 300 points."""
    return await services(request).view(ladder, lambda source: players.chart(source, player, matches))


@get("/head-to-head", tags=["players"])
async def get_head_to_head(
    request: AnyRequest, a: PlayerId, b: PlayerId, ladder: LadderName = "default"
) -> api.HeadToHead:
    """Two players' record against each other, within the latest 5,000 matches of whoever has played fewer."""
    return await services(request).view(ladder, lambda source: players.head_to_head(source, a, b))


@get("/prediction", tags=["matchmaking"])
async def get_prediction(
    request: AnyRequest,
    a: PlayerId,
    b: PlayerId,
    ladder: LadderName = "default",
    map: Annotated[str | None, text("The map.")] = None,
    format: Annotated[str | None, text("The format, such as bo3.")] = None,
    race_a: Annotated[str | None, text("By default, the race that `a` last played.")] = None,
    race_b: Annotated[str | None, text("By default, the race that `b` last played.")] = None,
    advantage: Annotated[
        Literal["a", "b"] | None, Parameter(description="Who has the side advantage.")
    ] = None,
) -> api.MatchPrediction:
    """The chance that `a` beats `b`, and its parts."""
    conditions = odds.Conditions(map, format, race_a, race_b, advantage)
    return await services(request).view(ladder, lambda source: odds.predict(source, a, b, conditions))


@post("/skills", tags=["matchmaking"], status_code=200)
async def look_up_skills(request: AnyRequest, ladder: LadderName = "default") -> api.Skills:
    """The skills of up to 1,000 players. It changes nothing, and needs no token."""
    ids = decode(await read_body(request), api.Players).players
    return api.Skills(
        await services(request).view_or_empty(ladder, lambda source: queues.skills(source, ids))
    )


@post("/pairs", tags=["matchmaking"], status_code=200)
async def pair_queue(request: AnyRequest, ladder: LadderName = "default") -> api.Pairs:
    """Pairs up to 1,000 waiting players as the policy advises. It changes nothing, and needs no token."""
    queue, policy = decode(await read_body(request), api.Queue), await services(request).policy(ladder)
    return await services(request).view_or_empty(ladder, lambda source: queues.pairs(source, queue, policy))


async def _policy(request: AnyRequest, ladder: str) -> Policy:
    if policy := await services(request).policy(ladder):
        return policy
    raise NotFound(f"there is no policy for {ladder!r} yet; `ladderline worker simulator` makes them")


@get("/policy", tags=["operator"])
async def get_policy(request: AnyRequest, ladder: LadderName = "default") -> Policy:
    """The simulator's latest estimates, advice and health."""
    return await _policy(request, ladder)


@get("/health", tags=["operator"])
async def get_health(request: AnyRequest, ladder: LadderName = "default") -> Health:
    """Whether the ladder has split into islands, and the matches that would join them."""
    return (await _policy(request, ladder)).health


@get("/advice", tags=["operator"])
async def get_advice(request: AnyRequest, ladder: LadderName = "default") -> api.Advice:
    """The policy in plain words."""
    return advice_of(await _policy(request, ladder))


@get("/accuracy", tags=["operator"])
async def get_accuracy(request: AnyRequest, ladder: LadderName = "default") -> api.Accuracy:
    """Log loss and calibration over the latest 20,000 matches."""
    return await services(request).view(ladder, odds.accuracy)


@get("/flags", tags=["operator"], security=[{"operator_token": []}])
async def list_flagged(
    request: AnyRequest, ladder: LadderName = "default", offset: Offset = 0, limit: Limit = 50
) -> api.Leaderboard:
    """Players flagged as possible farmers or smurfs. It looks at 10,000 places a request."""
    require(request, services(request).config.http, "operator_token")
    return await services(request).view(
        ladder,
        lambda source: board.leaderboard(source, offset, limit, board.Filter(flagged=True), flags=True),
    )


ROUTES = [
    *(list_ladders, get_ladder, get_version, get_leaderboard, list_seasons, get_season, get_balance),
    *(get_player, get_history, get_chart, get_head_to_head, get_prediction, look_up_skills, pair_queue),
    *(get_policy, get_health, get_advice, get_accuracy, list_flagged),
]
