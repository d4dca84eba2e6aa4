"""The odds of a match, a series or a knockout that has yet to be played."""

from typing import Annotated

from msgspec import Struct

from ladderline.schemas.described import says


class Contender(Struct):
    player: str
    name: str
    race: str | None
    advantage: bool
    skill: float
    deviation: float
    probability: Annotated[float, says("Their side's chance of coming first.")]
    rating: float
    role: str | None


class PredictedSide(Struct):
    players: list[Contender]
    chance: Annotated[float, says("Of coming first; with two sides, a draw counts half. They add up to 1.")]


class Factor(Struct):
    """One cause of the odds, in favour of `a`. The factors' log-odds sum to those of the probability."""

    factor: str
    description: str
    log_odds: float
    points: float


class MatchPrediction(Struct):
    """`probability` and `parts` are of the first side against the second. `a` and `b` lead those sides."""

    probability: Annotated[float, says("That `a` wins, plus half that of a draw.")]
    a: Contender
    b: Contender
    map: str | None
    format: str | None
    parts: list[Factor]
    notes: list[str]
    sides: list[PredictedSide]
    best_of: Annotated[int, says("Above 1, the chances are those of winning a series of so many games.")] = 1


class BracketEntry(Struct):
    """An entrant in a knockout."""

    seed: Annotated[int, says("From 1, for the strongest.")]
    entrant: Annotated[str | list[str], says("A player's id, or a team's ids.")]
    name: str
    opponent: Annotated[int | None, says("The seed that they meet in the first round; null for a bye.")]
    title: Annotated[float, says("Their chance of winning the final.")]
    rounds: Annotated[list[float], says("Their chance of getting through each round.")]
