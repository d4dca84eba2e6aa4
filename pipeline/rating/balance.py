"""What the ladder has learnt of its races, heroes and side advantage, as edges between equal players."""

from typing import NamedTuple

import numpy as np

from ladderline.pipeline.history import DAY
from ladderline.pipeline.rating.heroes import PICKS_HALF_LIFE
from ladderline.pipeline.rating.state import State
from ladderline.pipeline.rating.tables import Row
from ladderline.pipeline.rating.weights import ADVANTAGE, HERO, MATCHUP, RACES, key_parts


class Balance(NamedTuple):
    """A learnt edge between equal players."""

    log_odds: float
    deviation: float
    matches: float  # rematches count for less than 1


class Matchup(NamedTuple):
    map: int  # 0 for all maps together
    race: int
    against: int
    balance: Balance  # in favour of `race`


class Hero(NamedTuple):
    race: int
    balance: Balance  # of a side that has it in place of the average pick
    pick_rate: float  # the share of recent matches in which anyone picked it


def _balance(weight: Row) -> Balance:
    return Balance(float(weight["value"]), float(np.sqrt(weight["variance"])), float(weight["matches"]))


def matchups(state: State) -> list[Matchup]:
    """Each pair of races once, on each map where they have met this season, and over all maps."""
    weights = state.ladder_weights.rows
    weights = weights[np.isin(key_parts(weights["key"])[0], (MATCHUP, RACES))]
    labels = zip(*(part.tolist() for part in key_parts(weights["key"])[1:]), strict=True)
    return sorted(
        Matchup(on_map, race, against, _balance(weight))
        for (on_map, race, against), weight in zip(labels, weights, strict=True)
    )


def side_advantage(state: State) -> Balance | None:
    """None if no match this season has had one."""
    weights = state.ladder_weights.rows
    found = weights[key_parts(weights["key"])[0] == ADVANTAGE]
    return _balance(found[0]) if len(found) else None


def heroes(state: State) -> list[Hero]:
    """Each hero that has been picked, as of the latest match with heroes."""
    ladder, settings, weights = state.ladder.rows[0], state.settings, state.ladder_weights.rows
    weights = weights[key_parts(weights["key"])[0] == HERO]
    if not (len(weights) and settings.hero_variance and ladder["hero_matches"]):
        return []
    days = np.maximum(ladder["hero_clock"] - weights["clock"], 0) / DAY
    picks = weights["accumulator"] * 0.5 ** (days / PICKS_HALF_LIFE)
    lapsed = weights["variance"] + settings.hero_variance * days / settings.hero_days
    variances = np.maximum(np.minimum(lapsed, settings.hero_variance), weights["variance"])
    columns = (
        key_parts(weights["key"])[2],
        ladder["hero_coefficient"] * (weights["value"] - np.average(weights["value"], weights=picks)),
        ladder["hero_coefficient"] * np.sqrt(variances),
        weights["matches"],
        np.minimum(picks / ladder["hero_matches"], 1.0),
    )
    return [
        Hero(race, Balance(worth, deviation, matches), rate)
        for race, worth, deviation, matches, rate in zip(
            *(column.tolist() for column in columns), strict=True
        )
    ]
