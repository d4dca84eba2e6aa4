"""The message on the `policies` topic: a ladder's estimates, matchmaking advice and health."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Struct, field

from ladderline.schemas.described import says

Points = Annotated[float, says("In rating points.")]
ArmName = Literal["in_use", "recommended", "random", "tight", "elo_32", "filter"]


class Interval(Struct, frozen=True):
    """A mean, and its 95% interval."""

    mean: float
    low: float
    high: float


class StandardErrors(Struct, frozen=True, kw_only=True):
    """One standard error of the estimates of the same names."""

    skill_spread: float
    drift: float
    persistence: float
    accuracy: float
    sorting: float


class Estimates(Struct, frozen=True, kw_only=True):
    """What the recent matches say about the ladder. In a period, each player plays one match."""

    population: Annotated[float, says("Equally active players who would give the same activity (N).")]
    skill_spread: Annotated[float, says("Standard deviation of true skill, in log-odds (s).")]
    pool_spread: Annotated[float, says("The same among those who play, weighted by their matches.")]
    persistence: Annotated[float, says("Correlation of a skill with itself a period later (λ).")]
    drift: Annotated[float, says("−ln persistence (q).")]
    drift_known: Annotated[bool, says("False while the drift's standard error is over half of it.")]
    accuracy: Annotated[float, says("Correlation with true skill that the results support (r).")]
    ladder_accuracy: Annotated[float, says("Correlation of the ladder's own skills with true skill.")]
    sorting: Annotated[float, says("How tightly players are paired: 0 at random, 1 with equals (η).")]
    rating_spread: Annotated[float, says("Standard deviation of the ladder's skills, in points.")]
    elo_k: Annotated[float, says("The Elo K that moves a rating as far as the ladder typically does.")]
    standard_errors: StandardErrors
    team_size: Annotated[float, says("The mean number of players on a side.")] = 1.0
    sides: Annotated[float, says("The mean number of sides in a match.")] = 2.0
    duels_a_match: Annotated[float, says("How many duels would tell as much of a player as one match.")] = 1.0


class Recommendation(Struct, frozen=True, kw_only=True):
    """The best steady state at the ladder's cost of sorting."""

    sorting: Annotated[float, says("How tightly to pair (η*). At 0, pair at random.")]
    window: Annotated[float, says("Search this many points either side, if ratings have `spread`.")]
    ladder_window: Annotated[float, says("The window that gives that sorting at today's rating spread.")]
    elo_k: Annotated[float, says("The best Elo K if ratings are held to `spread`.")]
    replay_elo_k: Annotated[float, says("The K with which plain Elo best predicts the recent matches.")]
    spread: Annotated[float, says("The standard deviation that ratings should have, in points.")]
    accuracy: Annotated[float, says("The highest accuracy that can be sustained (r∞).")]


class TradeOff(Struct, frozen=True, kw_only=True):
    """The advice at one cost of sorting."""

    sort_cost: float
    sorting: float
    window: Points
    match_quality: Annotated[float, says("Correlation of opponents' true skills (ηr²).")]
    favourite_wins: Annotated[float, says("Share of matches that the truly stronger player wins.")]
    wait: Annotated[float, says("Waiting time as a multiple of random pairing's, 1/(1 − η).")]
    ladder_window: Annotated[float, says("The window that gives that sorting at today's rating spread.")] = (
        0.0
    )


class Arm(Struct, frozen=True, kw_only=True):
    """One policy, simulated on a population like the ladder's. Intervals are over seeds."""

    name: ArmName
    sorting_asked: float
    sorting: Annotated[float, says("The sorting achieved, which is lower in a small pool.")]
    elo_k: Annotated[float | None, says("Null for the per-player filter.")]
    accuracy: Interval
    match_quality: Interval
    sorting_cost: Interval
    welfare: Annotated[Interval, says("Match quality less the cost of sorting.")]
    predicted_accuracy: Annotated[float, says("By the mean-field theory, at the sorting achieved.")]
    predicted_welfare: float


class Gain(Struct, frozen=True, kw_only=True):
    """The welfare that the recommended policy adds."""

    over_in_use: Interval
    over_elo_32: Interval


class Shortfall(Struct, frozen=True, kw_only=True):
    """Why there is no answer yet."""

    matches_needed: Annotated[int, says("About how many more matches it takes.")]
    reason: str


class Bridge(Struct, frozen=True, kw_only=True):
    """A proposed match, between players who stand equally high in their own groups."""

    players: Annotated[list[str], says("The island's player, then the opponent.")]
    percentile: float


class Offset(Struct, frozen=True, kw_only=True):
    """How much stronger a group plays against the rest than its skills say."""

    points: float
    standard_error: Points
    matches: int


class Island(Struct, frozen=True, kw_only=True):
    """A group that hardly meets the rest, so that its ratings cannot be compared with theirs."""

    size: int
    players: Annotated[list[str], says("Most active first. In a message, a long list is cut short.")]
    conductance: Annotated[float, says("Share of the group's recent appearances against the rest.")]
    crossing_matches: int
    last_crossing: Annotated[datetime | None, says("Null if there is none in the matches read.")]
    mean_skill: Points
    spread: Points
    offset: Annotated[Offset | None, says("Null until enough crossing matches have been played.")]
    bridges: list[Bridge]


class Mainland(Struct, frozen=True, kw_only=True):
    """The recent players who are on no island."""

    size: int
    mean_skill: Points
    spread: Points
    players: Annotated[
        list[str] | None, says("Most active first. In a message, null if every island is listed whole.")
    ] = None


class Gap(Struct, frozen=True, kw_only=True):
    """A range of skill that no recent player is in. It is a description, not an alarm."""

    low: Points
    high: Points
    players_below: int
    players_above: int


class Forecast(Struct, frozen=True, kw_only=True):
    """What the kinetic model expects of a search window. Times are matches a player."""

    window: Points
    horizon: Annotated[float, says("How far the forecast looks. A longer half-life is null.")]
    error_half_life: Annotated[float | None, says("Until players' own rating errors have halved.")]
    stretch_half_life: Annotated[float | None, says("Until an error of the whole scale has halved.")]
    splits: bool
    split_at: Annotated[float | None, says("The skill, in points, at which it would split.")]


class Health(Struct, frozen=True, kw_only=True):
    """Whether the ladder is still one ladder."""

    islands: Annotated[list[Island], says("Empty when healthy, and while there is a `shortfall`.")] = []
    mending: Annotated[list[Island], says("Former islands whose offset has not yet closed.")] = []
    mainland: Mainland | None = None
    bridge_share: Annotated[float, says("Share of those groups' matches that should be bridges.")] = 0.0
    gaps: list[Gap] = []
    forecast: Forecast | None = None
    recent_matches: int = 0
    recent_players: int = 0
    shortfall: Annotated[Shortfall | None, says("Set while there are too few matches to look.")] = None


class Policy(Struct, frozen=True, kw_only=True):
    """A ladder's latest advice. With a `shortfall`, there are no estimates and no advice.

    A message stays under 900 kB. Past 600 kB of ids, an island lists only its most active players, and
    `mainland.players` lists outsiders to bridge them to.
    """

    schema_version: int = 1
    ladder: str
    as_of: Annotated[datetime | None, says("When the latest match that was read was played.")] = None
    matches: Annotated[int, says("The ladder's matches, less any recent ones that do not count.")] = 0
    recent_matches: Annotated[int, says("The matches that the estimates describe.")] = 0
    sort_cost: Annotated[float, says("What waiting for a closer opponent costs (κ).")]
    shortfall: Shortfall | None = None
    estimates: Estimates | None = None
    recommended: Recommendation | None = None
    gain: Gain | None = None
    arms: list[Arm] = []
    trade_off: list[TradeOff] = []
    health: Health = field(default_factory=Health)
