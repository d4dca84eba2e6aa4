"""The ladder as a whole: its summary, its leaderboard and its past seasons."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Struct

from ladderline.schemas.described import says
from ladderline.schemas.messages import (
    Standing,
)


class LadderSummary(Struct):
    ladder: str
    version: str
    players: Annotated[int, says("Those on the leaderboard.")]
    matches: Annotated[int, says("Those stored or sealed, whether or not they count.")]
    last_played_at: datetime | None
    seasons: Annotated[int, says("How many have ended.")]
    races: list[str]
    maps: list[str]
    formats: list[str]
    tier_width: int
    provisional_matches: int
    active_days: float
    ranked: Annotated[int, says("How many are. They hold the first places; the unranked come after.")]
    rank_by: Annotated[Literal["rating", "score"], says("The field that orders the ladder, and leads a row.")]
    tiers: Annotated[dict[str, int], says("Where each starts, lowest first.")]
    ranked_days: Annotated[float, says("How long a player may be away and stay ranked.")]
    placement_matches: Annotated[int, says("After a soft reset.")]
    shape: Annotated[list[int], says("How many players each side of the latest match had.")]
    revision: Annotated[
        str, says("Opaque. It changes with each command, which may rewrite names or the past.")
    ]
    insight: Annotated[bool, says("Whether the metrics engine is on.")]
    learns_matchups: Annotated[bool, says("Whether the settings let it learn race matchups.")]
    learns_advantage: bool
    groups: list[str]
    non_demotion: Annotated[bool, says("Whether a tier is that of the peak, and not of the rating.")]
    roles: list[str]
    sealed_before: Annotated[
        datetime | None, says("The cut. Earlier matches are in the archive, and not in lists of matches.")
    ] = None


class FilteredStanding(Standing):
    """A row of some players' standings. Its `rank` is still that on the whole ladder."""

    place: Annotated[int, says("In the filtered list, from 1.")]


class Leaderboard(Struct):
    """Ranks are over the whole ladder, whatever the filter. The two flags are null but for the operator."""

    players: int
    rows: Annotated[
        list[Standing],
        says(
            "Filtered by players, group or tier, or around a player, each also has its `place` in the list."
        ),
    ]
    next: Annotated[int | None, says("The `offset` to go on from; null at the end.")]
    previous: Annotated[int | None, says("The `offset` of the page before; null at the start.")] = None
    found: Annotated[int | None, says("How many players pass the filter; null with no filter.")] = None


class NamedPlayer(Struct):
    player: str
    name: str
    rating: float
    matches: int
    banned: bool


class NameMatches(Struct):
    """Who a typed name may mean, banned and unlisted players too."""

    exact: Annotated[list[NamedPlayer], says("The player with that id, or else those of that name.")]
    near: Annotated[list[NamedPlayer], says("Those whose name holds it, and then near spellings.")]


class PastSeason(Struct):
    season: Annotated[int, says("Counts from 1.")]
    name: str
    last_played_at: datetime | None
    players: int


class FinalStanding(Struct):
    """Where a player stood when a season ended. The `season_` fields count that season alone."""

    rank: int
    player: str
    name: str
    score: float
    tier: int | None
    floor: int | None
    skill: float
    deviation: float
    matches: int
    wins: int
    losses: int
    draws: int
    season_matches: int
    rating: float
    ranked: bool
    tier_name: str | None
    season_wins: int
    season_losses: int
    season_draws: int
    peak: float | None


class SeasonStandings(PastSeason):
    rows: list[FinalStanding]
    next: int | None
