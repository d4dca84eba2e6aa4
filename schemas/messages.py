"""What Ladderline publishes, and the rows that `rate` and `standings` print. Ratings are in points."""

import math
from datetime import datetime
from typing import Annotated

from msgspec import Struct

from ladderline.schemas.described import says

SCHEMA_VERSION = 1


class Position(Struct, gc=False):
    """Where a player stands."""

    score: Annotated[float, says("The rating, held above the floor by the barrier.")]
    tier: Annotated[int | None, says("The floor divided by the tier width; null with no floor.")]
    floor: int | None
    skill: Annotated[float, says("The estimate for prediction and matchmaking.")]
    deviation: Annotated[float, says("One standard deviation of the skill.")]
    rating: Annotated[float, says("The public number.")] = math.nan
    tier_name: Annotated[str | None, says("Null during placement.")] = None


class Placement(Struct, gc=False):
    """Progress through the matches that come before a rank."""

    played: int
    of: int


class Why(Struct, gc=False):
    """What set the size of a match's change, from the player's side."""

    result: Annotated[float, says("1 for a win, 0.5 for a draw, 0 for a loss; the mean over other sides.")]
    expected: Annotated[float, says("The result that was expected before the match.")]
    score_expected: Annotated[float, says("The same as `expected`.")]
    context_offset: Annotated[float, says("Points that map, races and advantage were worth.")]
    rematch_weight: Annotated[float, says("1, or less for a pair that has just met many times.")]
    importance: float
    gain: Annotated[float, says("Above 1 in good form; lower in bad form and near the top.")]
    floor: int | None
    below_floor: Annotated[float, says("Points to win back before the score leaves the floor.")]
    for_result: Annotated[float, says("Points for the result. With `catch_up`, the whole change.")] = math.nan
    catch_up: Annotated[float, says("Points toward where all their results place the player.")] = math.nan


class PlayerChange(Struct, gc=False):
    player: str
    before: Position
    after: Position
    why: Annotated[Why | None, says("Null unless the cause is a match.")]
    promoted: Annotated[bool, says("Whether this match earned a new tier.")] = False
    placement: Annotated[Placement | None, says("Null unless this was a placement match.")] = None


class RatingChange(Struct, gc=False):
    """One match, or a part of a command. Drop it unless (epoch, sequence) is new."""

    schema_version: int
    ladder: str
    epoch: int
    sequence: int
    cause: Annotated[str, says("`match`, `unrated`, or the command's type.")]
    match_id: str | None
    played_at: datetime | None
    command_id: str | None
    players: list[PlayerChange]


class PlayerRow(Struct, gc=False):
    """A player's current numbers. The metrics are null while the metrics engine is off or yet to run."""

    player: str
    name: Annotated[str, says("The latest display name, or else the id.")]
    score: float
    tier: int | None
    floor: int | None
    skill: float
    deviation: float
    matches: int
    wins: int
    losses: int
    draws: int
    provisional: bool
    active: Annotated[bool, says("Whether the player has played near the ladder's latest match.")]
    momentum: Annotated[float | None, says("Recent form, from 0 to 100.")]
    poe: Annotated[float | None, says("Performance over expectation: mean result minus expected.")]
    stability: Annotated[float | None, says("How settled the rating is, from 0 to 100.")]
    clutch: Annotated[float | None, says("Smoothed win percentage in important matches; null with none.")]
    entropy: Annotated[float | None, says("Variety of this season's opponents, in nats.")]
    activity_points: float | None
    farming: Annotated[bool | None, says("Many matches this season, against very few opponents.")]
    smurf: Annotated[bool | None, says("A new account that wins far more than expected.")]
    below_floor: Annotated[float, says("Points to win back before the score leaves the floor.")]
    season_matches: int
    race: Annotated[str | None, says("The race last played.")]
    last_played_at: datetime | None
    rating: Annotated[float, says("The public number.")]
    ranked: Annotated[bool, says("Settled, seen lately, and no bot. The others come after the ranked.")]
    tier_name: Annotated[str | None, says("Null during placement.")]
    protected: Annotated[bool, says("Whether the rating is under the floor, which holds the tier up.")]
    next_tier_name: Annotated[str | None, says("Null during placement, and at the top.")]
    promotion_at: Annotated[float | None, says("The rating at which a win earns the next tier.")]
    tier_progress: Annotated[float | None, says("The way there from the start of the tier, from 0 to 1.")]
    placement: Annotated[Placement | None, says("Null once it is over.")]
    season_wins: int
    season_losses: int
    season_draws: int
    bot: bool


class Standing(PlayerRow):
    """A row of the ladder."""

    rank: int


class Rating(PlayerRow):
    """A player's latest row, as of the ladder's (epoch, sequence). A null value removes the player."""

    schema_version: int
    ladder: str
    epoch: int
    sequence: int


class Reject(Struct):
    """A record on `matches` that changed nothing, and why."""

    schema_version: int
    ladder: str | None
    partition: int
    offset: int
    reason: str
    original: Annotated[bytes, says("The record's value, in base64.")]
    truncated: Annotated[bool, says("Whether `original` is only the start of an oversized record.")]
