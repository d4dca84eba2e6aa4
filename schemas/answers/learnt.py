"""What a ladder has learnt of its game, and how well it has predicted."""

from datetime import datetime
from typing import Annotated

from msgspec import Struct

from ladderline.schemas.described import says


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


class HeroRate(WinRate):
    """Of a side that has this hero in place of the average pick."""

    matches: Annotated[float, says("Those in which it was picked. A rematch counts for less than 1.")]
    hero: str
    points: Annotated[float, says("What it is worth to the side.")]
    deviation: float
    pick_percent: Annotated[float, says("Of recent matches with heroes, those in which anyone picked it.")]


class LadderBalance(Struct):
    matchups: Annotated[list[MatchupRate], says("All maps together and then each map, or by `sort`.")]
    advantage: Annotated[WinRate | None, says("Of the side with the advantage.")]
    complete: Annotated[bool, says("False if the least played matchups were left out.")]
    heroes: Annotated[list[HeroRate], says("Over all maps. The most picked first, or by `sort`.")]


class CalibrationBand(Struct, frozen=True):
    """Matches whose favourite was given between `low` and `high`, and how the favourites did."""

    low: float
    high: float
    matches: Annotated[int, says("In a backtest, a match of more than two sides counts for each pair.")]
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
