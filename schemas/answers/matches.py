"""A stored match, as a result screen and from one player's side."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Struct

from ladderline.schemas.described import says
from ladderline.schemas.events import Result
from ladderline.schemas.messages import (
    Placement,
    Position,
    Why,
)

Outcome = Literal["win", "loss", "draw"]


Uncounted = Literal["void", "banned", "self_play", "unrated"]


class Rival(Struct, omit_defaults=True):
    """A player in a match. The last six fields are left out where they have their default."""

    player: str
    name: str
    race: str | None
    points: Annotated[float, says("Their side's score in the game, or else the share of sides that it beat.")]
    side: Annotated[int, says("From 0, in the order reported.")]
    place: Annotated[int, says("Their side's: 1 more than the number of sides ahead of it.")]
    party: Annotated[int | None, says("The same for team-mates who came together.")] = None
    share: Annotated[float, says("The part of the match that they played.")] = 1.0
    left: bool = False
    bot: bool = False
    scored: Annotated[bool, says("False if the match gave no scores. A duel's result counts as one.")] = True
    role: str | None = None


class PlayedMatch(Struct):
    """A match from one player's side, as it stands after any correction."""

    match_id: str
    played_at: datetime
    outcome: Annotated[Outcome, says("A sole first place is a win, and a shared one a draw. A leaver lost.")]
    points: Annotated[float, says("As in `own`.")]
    race: str | None
    advantage: bool
    opponents: Annotated[list[Rival], says("The players of every other side, best place first.")]
    map: str | None
    format: str | None
    uncounted: Annotated[Uncounted | None, says("Why it counts for nothing.")]
    corrected: bool
    sides: int
    own: Annotated[Rival, says("The player themselves.")]
    team_mates: list[Rival]
    late: Annotated[bool, says("In a history: it arrived after a later match of the player's.")] = False


class Figures(Struct):
    """A change of rating, rounded down to tenths so that it adds up exactly. Show these as they are."""

    before: float
    after: float
    change: float
    for_result: Annotated[float | None, says("Null, with `catch_up`, but for a match.")]
    catch_up: float | None
    score_after: Annotated[float, says("With `score_change`, for a ladder that ranks by score.")]
    score_change: float


class MatchSide(Struct):
    place: int
    points: Annotated[float | None, says("Its score in the game.")]
    advantage: bool


class MatchPlayer(Struct, kw_only=True):
    """What a match did to one player when it was rated, and where they stand now."""

    player: str
    name: str
    side: Annotated[int, says("An index into `sides`.")]
    outcome: Outcome
    race: str | None
    role: str | None
    party: int | None
    share: float
    left: bool
    bot: bool
    before: Annotated[Position | None, says("Null if the match was never rated for this account.")]
    after: Position | None
    why: Annotated[Why | None, says("Null too for a corrected match.")]
    figures: Figures | None
    promoted: bool
    placement: Placement | None
    explanation: list[str]
    rank: Annotated[int | None, says("From here on, as of now. Null for a player who is not listed.")]
    ranked: bool
    protected: bool
    peak: float | None
    next_tier_name: str | None
    promotion_at: float | None
    tier_progress: float | None


class MatchResult(Struct):
    """A result screen. The line-up is as it stands after any correction."""

    ladder: str
    match_id: str
    played_at: datetime
    map: str | None
    format: str | None
    importance: float
    uncounted: Annotated[Uncounted | None, says("Why it counts for nothing.")]
    corrected: bool
    sides: list[MatchSide]
    players: Annotated[list[MatchPlayer], says("Side after side.")]
    result: Annotated[Result, says("To edit, and send back in a `correct` command.")]
