"""One player's profile, history and chart, and their record against another."""

from datetime import datetime
from typing import Annotated

from msgspec import Struct

from ladderline.schemas.answers.matches import Figures, PlayedMatch
from ladderline.schemas.described import says
from ladderline.schemas.messages import (
    Placement,
    PlayerRow,
    Position,
    Why,
)


class Edge(Struct):
    """How much better than their skill a player does on a map, or against a race."""

    label: str
    points: float
    deviation: float
    matches: float


class TeamMate(Struct):
    """A player's record in the matches where this one was on their side."""

    player: str
    name: str
    matches: int
    wins: int
    losses: int
    draws: int
    over_expected: Annotated[float, says("Their mean result together, less the mean that was expected.")]


class Profile(Struct):
    player: Annotated[PlayerRow, says("For a merged id, the account that it plays under.")]
    rank: Annotated[int | None, says("Null for a player who is not on the leaderboard.")]
    players: int
    banned: bool
    first_played_at: datetime | None
    against_race: list[Edge]
    on_map: list[Edge]
    ranked_players: int
    team_mates: Annotated[
        list[TeamMate], says("The best 10 of their latest 1,000 matches. A few together count for little.")
    ]
    tier_explanation: Annotated[
        str | None, says("One sentence: why they hold their tier, and where the next begins. Null if banned.")
    ]
    in_role: Annotated[list[Edge], says("What each role that they have played adds to their skill.")]


class HistoryEntry(Struct, kw_only=True):
    """One step, as it happened at the time. Each step starts where the one before it ended."""

    cause: Annotated[str, says("`match`, or the command's type.")]
    at: Annotated[datetime | None, says("When the match was played, or the command sent.")]
    before: Annotated[Position | None, says("Null for a match that was never rated for this account.")]
    after: Position | None
    match: PlayedMatch | None = None
    why: Annotated[Why | None, says("Null but for a rated match that has not been corrected.")] = None
    k_factor: Annotated[
        float | None,
        says(
            "Points for a surprise of 1. It falls as a rating settles. Null once a replay has changed `why`."
        ),
    ] = None
    reason: Annotated[str | None, says("The operator's note on a command. Null but for the operator.")] = None
    explanation: list[str]
    figures: Annotated[Figures | None, says("Null where `before` is.")] = None
    promoted: bool = False
    placement: Placement | None = None

    @property
    def match_id(self) -> str | None:
        return self.match.match_id if self.match else None


class HistoryPage(Struct):
    entries: Annotated[list[HistoryEntry], says("Newest first.")]
    next: Annotated[str | None, says("The `cursor` for older entries; null at the start of the history.")]


class Chart(Struct):
    """Columns, oldest first: where the player stood before some of their matches, and stands now."""

    step: Annotated[list[int], says("Matches since the first point.")]
    at: list[datetime]
    score: list[float]
    skill: list[float]
    deviation: list[float]
    floor: list[int | None]
    complete: Annotated[bool, says("Whether it goes back to the player's first match.")]
    rating: list[float]
    peak: Annotated[list[float | None], says("Null during placement, and after a season has cleared it.")]


class Record(Struct):
    wins: int
    losses: int
    draws: int


class HeadToHead(Struct):
    """From the side of `a`, over the matches that count. To place ahead of `b` is a win."""

    a: Annotated[str, says("An id, or a line-up's ids with commas between.")]
    b: str
    wins: int
    losses: int
    draws: int
    latest: list[PlayedMatch]
    complete: Annotated[bool, says("False if both have played more matches than are searched.")]
    map: Annotated[str | None, says("The one that was asked for.")]
    next: Annotated[int | None, says("The `offset` of older meetings; null if `latest` has the last.")]
    together: Annotated[Record, says("On the same side.")]
