"""What the HTTP API takes and gives. `predict`, `player`, `balance` and `seasons` print the same JSON."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from ladderline.schemas.described import says
from ladderline.schemas.events import Id
from ladderline.schemas.messages import PlayerChange, PlayerRow, Position, RatingChange, Standing, Why

BATCH = 1_000  # matches in a submission, and players in a look-up or a queue
BODY_BYTES = 4 * 2**20
PAGE = 200  # rows, or entries of a history


Outcome = Literal["win", "loss", "draw"]


class Problem(Struct):
    """The body of every answer with a status of 400 or more."""

    error: str


class LadderNames(Struct):
    ladders: list[str]


class Version(Struct):
    version: Annotated[str, says("Opaque. It changes whenever the ladder may have.")]


class LadderSummary(Struct):
    ladder: str
    version: str
    players: Annotated[int, says("Those on the leaderboard.")]
    matches: Annotated[int, says("Those stored, whether or not they count.")]
    last_played_at: datetime | None
    seasons: Annotated[int, says("How many have ended.")]
    races: list[str]
    maps: list[str]
    formats: list[str]
    tier_width: int
    provisional_matches: int
    active_days: float


class Leaderboard(Struct):
    """Ranks are over the whole ladder, whatever the filter. The two flags are null but for the operator."""

    players: int
    rows: list[Standing]
    next: Annotated[int | None, says("The `offset` to go on from; null at the end. A page may be short.")]


class Edge(Struct):
    """How much better than their skill a player does on a map, or against a race."""

    label: str
    points: float
    deviation: float
    matches: float


class Profile(Struct):
    player: Annotated[PlayerRow, says("For a merged id, the account that it plays under.")]
    rank: Annotated[int | None, says("Null for a player who is not on the leaderboard.")]
    players: int
    banned: bool
    first_played_at: datetime | None
    against_race: list[Edge]
    on_map: list[Edge]


class Rival(Struct):
    player: str
    name: str
    race: str | None
    points: Annotated[float, says("Their side's score in the game.")]


class PlayedMatch(Struct):
    """A match from one player's side, as it stands after any correction."""

    match_id: str
    played_at: datetime
    outcome: Outcome
    points: Annotated[float, says("The side's score in the game.")]
    race: str | None
    advantage: bool
    opponents: list[Rival]
    map: str | None
    format: str | None
    uncounted: Annotated[Literal["void", "banned", "self_play"] | None, says("Why it counts for nothing.")]
    corrected: bool


class HistoryEntry(Struct, kw_only=True):
    """One step, as it happened at the time. Each step starts where the one before it ended."""

    cause: Annotated[str, says("`match`, `solve`, or the command's type.")]
    at: Annotated[datetime | None, says("Null for a solve, which came at some time between its neighbours.")]
    before: Annotated[Position | None, says("Null for a match that was never rated for this account.")]
    after: Position | None
    match: PlayedMatch | None = None
    why: Annotated[Why | None, says("Null but for a rated match that has not been corrected.")] = None
    k_factor: Annotated[float | None, says("Points for a surprise of 1. It falls as a rating settles.")] = (
        None
    )
    reason: Annotated[str | None, says("The operator's note on a command. Null but for the operator.")] = None
    explanation: list[str]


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


class HeadToHead(Struct):
    """From the side of `a`, over the matches that count."""

    a: str
    b: str
    wins: int
    losses: int
    draws: int
    latest: list[PlayedMatch]
    complete: Annotated[bool, says("False if both have played more matches than are searched.")]


class Contender(Struct):
    player: str
    name: str
    race: str | None
    advantage: bool
    skill: float
    deviation: float
    probability: Annotated[float, says("The chance of a win, plus half that of a draw.")]


class Factor(Struct):
    """One cause of the odds, in favour of `a`. The factors' log-odds sum to those of the probability."""

    factor: str
    description: str
    log_odds: float
    points: float


class MatchPrediction(Struct):
    probability: Annotated[float, says("That `a` wins, plus half that of a draw.")]
    a: Contender
    b: Contender
    map: str | None
    format: str | None
    parts: list[Factor]
    notes: list[str]


class Players(Struct):
    players: Annotated[list[Id], Meta(max_length=BATCH)]


class Queue(Struct):
    players: Annotated[list[Id], Meta(max_length=BATCH, description="Longest wait first, each once.")]
    seed: Annotated[int, Meta(ge=0, le=2**53, description="The same seed gives the same pairs.")] | None = (
        None
    )


class Skill(Struct):
    player: str
    skill: float
    deviation: float
    matches: int
    known: Annotated[bool, says("False for an id that the ladder has not seen. It has a newcomer's skill.")]
    banned: bool


class Skills(Struct):
    players: Annotated[list[Skill], says("In the order asked.")]


class Pairs(Struct):
    pairs: list[list[str]]
    waiting: Annotated[list[str], says("Left over for the next round.")]
    banned: Annotated[list[str], says("Not paired, since their matches would not count.")]
    sorting: Annotated[float, says("How tightly the policy pairs. At 0, or with no policy, at random.")]


class WinRate(Struct):
    """The percentage of matches that a side would win between equal players, with its 95% interval."""

    win_percent: float
    low: float
    high: float
    matches: Annotated[float, says("This season's. A rematch counts for less than 1.")]


class MatchupRate(WinRate):
    """From the side of `race`."""

    map: Annotated[str | None, says("Null for all maps together.")]
    race: str
    against: str


class LadderBalance(Struct):
    matchups: Annotated[list[MatchupRate], says("All maps together, then each map, most played first.")]
    advantage: Annotated[WinRate | None, says("Of the side with the advantage.")]
    complete: Annotated[bool, says("False if the least played matchups were left out.")]


class CalibrationBand(Struct):
    """Matches whose favourite was given between `low` and `high`, and how the favourites did."""

    low: float
    high: float
    matches: int
    predicted: float
    observed: float


class Accuracy(Struct):
    """How good the probabilities published before the latest matches were. Null with no matches."""

    matches: int
    since: datetime | None
    log_loss: float | None
    brier: float | None
    accuracy: Annotated[float | None, says("Share of decided matches that the favourite won.")]
    calibration_error: float | None
    calibration: list[CalibrationBand]


class Advice(Struct):
    """The policy in paragraphs of plain words."""

    advice: list[str]
    health: list[str]


class PastSeason(Struct):
    season: Annotated[int, says("Counts from 1.")]
    name: str
    last_played_at: datetime | None
    players: int


class Seasons(Struct):
    seasons: list[PastSeason]


class FinalStanding(Struct):
    """Where a player stood when a season ended. Only `season_matches` counts that season alone."""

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


class SeasonStandings(PastSeason):
    rows: list[FinalStanding]
    next: int | None


class MatchReceipt(Struct):
    ladder: str
    match_id: str
    status: Annotated[
        Literal["queued", "rated", "repeat", "rejected"],
        says("`queued`: Kafka has it. `repeat`: the ladder had it already."),
    ]
    change: Annotated[RatingChange | None, says("The message on `rating-changes`, once rated.")] = None
    reason: Annotated[str | None, says("Why it was rejected.")] = None


class MatchReceipts(Struct):
    matches: Annotated[list[MatchReceipt], says("In the order sent.")]


class CommandReceipt(Struct):
    ladder: str
    command_id: str
    status: Literal["queued", "applied", "repeat", "rejected"]
    moved: Annotated[int, says("How many players it changed.")] = 0
    players: Annotated[list[PlayerChange], says("The first 1,000 of them.")] = []
    reason: str | None = None
