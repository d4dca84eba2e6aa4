"""The kinds of evidence that a backtest weighs one at a time, and which of them a history has."""

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.evaluation.schedule import Schedule
from ladderline.pipeline.history import spans, starts_of
from ladderline.pipeline.rating.layouts import FEW_RACES
from ladderline.pipeline.rating.lineups import lineups_of
from ladderline.pipeline.rating.smoothing import FEWEST_MATCHES

# Each term, and the setting that switches it off at 0 or false.
TERMS = {
    "matchup": "matchup_variance",
    "against_race": "race_variance",
    "own_race": "own_race_variance",
    "heroes": "hero_variance",
    "roles": "role_variance",
    "on_map": "map_variance",
    "advantage": "advantage_variance",
    "uneven_sides": "uneven_variance",
    "parties": "party_variance",
    "margins": "margins",
    "statistics": "statistics",
    "solve": "smoothing",
}
LEARNT_BY_CHOICE = {"matchup", "against_race", "on_map", "advantage"}  # by `context_learner`


def terms_in(schedule: Schedule) -> list[str]:
    matches, everyone = schedule.record.matches, schedule.record.appearances
    seats = everyone[lineups_of(matches)]
    sides = schedule.results.sides[spans(schedule.results.games["first"], schedule.sides)]
    firsts, sizes = starts_of(schedule.sides)[:-1], sides["end"] - sides["first"]
    shares = np.add.reduceat(seats["share"].astype(np.int64), starts_of(sizes)[:-1])

    def differ(of_sides: NDArray[np.integer]) -> NDArray[np.bool_]:
        return np.asarray(np.minimum.reduceat(of_sides, firsts) != np.maximum.reduceat(of_sides, firsts))

    # A side has a race if all its players do, and races meet only where there are two sides.
    lowest, highest = (end.reduceat(seats["race"], starts_of(sizes)[:-1]) for end in (np.minimum, np.maximum))
    races, two_sided = lowest * (lowest == highest), schedule.sides == 2
    raced, latest = seats[["player", "race"]][seats["race"] > 0], np.zeros(schedule.players, np.int64)
    latest[raced["player"]] = raced["race"]
    points = seats["points"][~np.isnan(seats["points"])]
    in_teams = matches["participants"] > matches["sides"]
    has_many_races = len(np.unique(raced["race"])) > FEW_RACES
    present = {
        "matchup": two_sided & differ(races) & (np.minimum.reduceat(races, firsts) > 0),
        "against_race": two_sided & (np.maximum.reduceat(races, firsts) > 0),
        "own_race": raced["race"] != latest[raced["player"]],
        "heroes": (np.maximum.reduceat(highest, firsts) > 0)
        & (has_many_races | ~two_sided | (in_teams & (np.minimum.reduceat(races, firsts) == 0))),
        "roles": seats["role"],
        "on_map": matches["map"],
        "advantage": seats["advantage"],
        "uneven_sides": differ(shares),
        "parties": seats["party"],
        "margins": ~np.isin(points, (0, 0.5, 1)),
        "statistics": matches["stats"],
        "solve": np.array(len(schedule) > FEWEST_MATCHES),
    }
    return [term for term, where in present.items() if where.any()]
