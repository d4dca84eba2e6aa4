"""The routes that change nothing. Ids and names can be any text, so they are never part of a path."""

from typing import Annotated, Literal

from litestar import get, post
from litestar.params import Parameter

from ladderline.pipeline.views import board, history, learnt, meetings, odds, queues, results, series
from ladderline.pipeline.views.accounts import ids_in
from ladderline.pipeline.views.players import chart, profile
from ladderline.pipeline.views.policy_text import advice_of
from ladderline.pipeline.views.search import Filter, name_matches
from ladderline.pipeline.views.source import NotFound, Source
from ladderline.schemas import api, limits
from ladderline.schemas.answers.board import LadderSummary, Leaderboard, NameMatches, SeasonStandings
from ladderline.schemas.answers.learnt import Accuracy, LadderBalance
from ladderline.schemas.answers.matches import MatchResult
from ladderline.schemas.answers.odds import MatchPrediction
from ladderline.schemas.answers.players import Chart, HeadToHead, HistoryPage, Profile
from ladderline.schemas.errors import InputError
from ladderline.schemas.policy import Health, Policy
from ladderline.workers.api.access import carries, is_operator, needs
from ladderline.workers.api.bodies import decode, read_body
from ladderline.workers.api.routing import AnyRequest, LadderName, Limit, Offset, PlayerId, gateway, text

_Side = Annotated[
    list[str], Parameter(description="A side's ids: repeat it, or put commas between. An id may hold commas.")
]


@get("/ladders", tags=["ladder"])
async def list_ladders(request: AnyRequest) -> api.LadderNames:
    """Every ladder's name."""
    return api.LadderNames(await gateway(request).ladders())


@get("/access", tags=["writes"])
async def get_access(request: AnyRequest) -> api.Access:
    """What the request's token opens, if it has one."""
    operate = is_operator(request)
    return api.Access(operate or carries(request, "token"), operate)


@get("/ladder", tags=["ladder"])
async def get_ladder(request: AnyRequest, ladder: LadderName = "default") -> LadderSummary:
    """A ladder's size, labels and settings."""
    return await gateway(request).view(ladder, board.summary)


@get("/version", tags=["ladder"])
async def get_version(request: AnyRequest, ladder: LadderName = "default") -> api.Version:
    """The cheapest way to see whether a ladder has changed."""

    return api.Version(await gateway(request).view(ladder, board.version_of))


@get("/leaderboard", tags=["ladder"])
async def get_leaderboard(
    request: AnyRequest,
    ladder: LadderName = "default",
    offset: Offset = 0,
    limit: Limit = 50,
    around: Annotated[str | None, text("Centre the page on this player. Takes no offset.")] = None,
    race: Annotated[str | None, text("Only those who last played this race.")] = None,
    active: Annotated[bool | None, Parameter(description="Only active, or only inactive, players.")] = None,
    ranked: Annotated[bool | None, Parameter(description="Only ranked, or only unranked, players.")] = None,
    search: Annotated[
        str | None, text("Only those whose id or name holds this. A whole one comes first.")
    ] = None,
    players: Annotated[
        list[str] | None,
        Parameter(description="Only these ids, up to 1,000: repeat it, or put commas between."),
    ] = None,
    group: Annotated[str | None, text("Only this region, country or clan.")] = None,
    tier: Annotated[str | None, text("Only the tier of this name.")] = None,
) -> Leaderboard:
    """A page of the standings. Filters reach every player, and combine.

    The unranked come after the ranked. Equal ratings need not be in the order of `ladderline standings`, and
    a ladder in play can move between two pages.

    A search ignores case, accents and kinds of apostrophe. A whole id and up to 10 whole names lead the first
    page, beyond `limit`. Each process keeps an index of about 60 bytes a player, and its first search after a
    start or a command reads every player.
    """
    if around is not None and offset:
        raise InputError("around: it cannot be combined with offset")

    async def view(source: Source) -> Leaderboard:
        ids = None if players is None else tuple(await ids_in(source, players))
        if ids and len(ids) > api.BATCH:
            raise InputError(f"give up to {api.BATCH:,} players, and not {len(ids):,}")
        wanted = Filter(race, active, search, ranked=ranked, players=ids, group=group, tier=tier)
        if around is None:
            return await board.leaderboard(source, offset, limit, wanted, flags=is_operator(request))
        return await board.around(source, around, limit, wanted, flags=is_operator(request))

    return await gateway(request).view(ladder, view)


@get("/seasons", tags=["ladder"])
async def list_seasons(request: AnyRequest, ladder: LadderName = "default") -> api.Seasons:
    """The seasons that have ended."""

    return api.Seasons(await gateway(request).view(ladder, board.seasons))


@get("/season", tags=["ladder"])
async def get_season(
    request: AnyRequest,
    season: Annotated[int, Parameter(ge=1, le=limits.SEASONS, description="Its number, from 1.")],
    ladder: LadderName = "default",
    offset: Offset = 0,
    limit: Limit = 50,
) -> SeasonStandings:
    """A page of a past season's final standings."""
    return await gateway(request).view(
        ladder, lambda source: board.season_standings(source, season, offset, limit)
    )


@get("/balance", tags=["ladder"])
async def get_balance(
    request: AnyRequest,
    ladder: LadderName = "default",
    map: Annotated[str | None, text("Only this map.")] = None,
    sort: Annotated[learnt.BalanceOrder, Parameter(description="What comes first.")] = "played",
) -> LadderBalance:
    """What the ladder has learnt of each map's race matchups, of each hero, and of the side advantage.

    It gives at most the 5,000 most played matchups.
    """
    return await gateway(request).view(ladder, lambda source: learnt.balance(source, map, sort))


@get("/match", tags=["ladder"])
async def get_match(
    request: AnyRequest, match_id: Annotated[str, text("The match's id.")], ladder: LadderName = "default"
) -> MatchResult:
    """A result screen: what a match did to each of its players and why, and their ranks now.

    Each process keeps an index of up to 4 bytes a match. Matches are read newest first, so only the first
    request for an old or unknown one is slow.
    """
    return await gateway(request).view(ladder, lambda source: results.match_result(source, match_id))


@get("/names", tags=["players"])
async def match_names(
    request: AnyRequest,
    name: Annotated[str, text("An id or a name, a part of one, or a misspelling.")],
    ladder: LadderName = "default",
    limit: Limit = 8,
) -> NameMatches:
    """Who a typed name may mean."""
    return await gateway(request).view(ladder, lambda source: name_matches(source, name, limit))


@get("/player", tags=["players"])
async def get_player(request: AnyRequest, player: PlayerId, ladder: LadderName = "default") -> Profile:
    """A player's numbers, rank and strengths."""
    flags = is_operator(request)
    return await gateway(request).view(ladder, lambda source: profile(source, player, flags=flags))


@get("/player/history", tags=["players"])
async def get_history(
    request: AnyRequest,
    player: PlayerId,
    ladder: LadderName = "default",
    limit: Annotated[int, Parameter(ge=1, le=api.PAGE, description="The most matches and commands.")] = 25,
    cursor: Annotated[str | None, text("The last page's `next`.")] = None,
) -> HistoryPage:
    """Each change of a player's rating, newest first, and why it was that size."""
    reasons = is_operator(request)
    return await gateway(request).view(
        ladder, lambda source: history.history(source, player, limit, cursor, reasons=reasons)
    )


@get("/player/chart", tags=["players"])
async def get_chart(
    request: AnyRequest,
    player: PlayerId,
    ladder: LadderName = "default",
    matches: Annotated[int, Parameter(ge=1, le=meetings.REACH, description="How far back.")] = meetings.REACH,
) -> Chart:
    """Rating, score, skill and floor over a player's latest matches, in at most 300 points."""
    return await gateway(request).view(ladder, lambda source: chart(source, player, matches))


@get("/head-to-head", tags=["players"])
async def get_head_to_head(
    request: AnyRequest,
    a: _Side,
    b: _Side,
    ladder: LadderName = "default",
    map: Annotated[str | None, text("Only meetings on this map.")] = None,
    offset: Offset = 0,
    limit: Limit = meetings.MEETINGS,
) -> HeadToHead:
    """Two players' record against each other, within the latest 5,000 matches of whoever has played fewer.

    For two line-ups, it counts the matches between exactly those sides.
    """

    async def view(source: Source) -> HeadToHead:
        first, second = await ids_in(source, a), await ids_in(source, b)
        return await meetings.head_to_head(source, first, second, map, offset, limit)

    return await gateway(request).view(ladder, view)


_RACE = (
    "The race of `{}`, or each player's hero with commas between. By default, the one last played, or among "
    "more than eight heroes an average one."
)
_ROLE = "The role of each player of `{}`, with commas between."


@get("/prediction", tags=["matchmaking"])
async def get_prediction(
    request: AnyRequest,
    a: _Side,
    b: _Side,
    side: Annotated[
        list[str] | None, Parameter(description="Each further side, as ids with commas between.")
    ] = None,
    ladder: LadderName = "default",
    map: Annotated[str | None, text("The map.")] = None,
    format: Annotated[str | None, text("The format, such as bo3.")] = None,
    race_a: Annotated[str | None, text(_RACE.format("a"))] = None,
    race_b: Annotated[str | None, text(_RACE.format("b"))] = None,
    role_a: Annotated[str | None, text(_ROLE.format("a"))] = None,
    role_b: Annotated[str | None, text(_ROLE.format("b"))] = None,
    advantage: Annotated[
        Literal["a", "b"] | None, Parameter(description="Who has the side advantage.")
    ] = None,
    best_of: Annotated[
        int, Parameter(ge=1, le=api.GAMES, description="The games in a series: an odd number.")
    ] = 1,
) -> MatchPrediction:
    """Each side's chance of coming first, and what that of `a` against `b` is made of.

    It takes up to 250 players. The first prediction after an install compiles its code.
    """
    conditions = odds.Conditions(map, format, race_a, race_b, advantage, role_a, role_b)

    async def view(source: Source) -> MatchPrediction:
        return await series.as_series(
            source, await odds.predict(source, a, b, conditions, side or ()), best_of
        )

    return await gateway(request).view(ladder, view)


@post("/skills", tags=["matchmaking"], status_code=200)
async def look_up_skills(request: AnyRequest, ladder: LadderName = "default") -> api.Skills:
    """The skills of up to 1,000 players. It changes nothing, and needs no token.

    An unknown id is taken as a newcomer. Before a ladder's first match, it answers only for `default` and the
    ladders that the config names.
    """
    ids = decode(await read_body(request), api.Players).players
    return api.Skills(await gateway(request).view_or_empty(ladder, lambda source: queues.skills(source, ids)))


async def _policy(request: AnyRequest, ladder: str) -> Policy:
    if policy := await gateway(request).policy(ladder):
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
    policy = await _policy(request, ladder)
    advice = advice_of(policy)
    advice.out_of_date = await gateway(request).view_or_empty(
        ladder, lambda source: learnt.has_outgrown(source, policy)
    )
    return advice


@get("/accuracy", tags=["operator"])
async def get_accuracy(request: AnyRequest, ladder: LadderName = "default") -> Accuracy:
    """Log loss and calibration over the latest 20,000 matches.

    It reads fewer if they have over 200,000 players in all. Of more than two sides, each is scored on the
    share of the others that it beat.
    """
    return await gateway(request).view(ladder, learnt.accuracy)


@get("/flags", tags=["operator"], **needs("operator_token"))
async def list_flagged(
    request: AnyRequest, ladder: LadderName = "default", offset: Offset = 0, limit: Limit = 50
) -> Leaderboard:
    """Players flagged as possible farmers or smurfs."""
    return await gateway(request).view(
        ladder,
        lambda source: board.leaderboard(source, offset, limit, Filter(flagged=True), flags=True),
    )
