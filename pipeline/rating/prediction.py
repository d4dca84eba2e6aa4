"""What the model can say without rating anything: a match's odds and their parts, and the learnt balance."""

from typing import NamedTuple

import numpy as np

from ladderline.pipeline.compiled import kernel
from ladderline.pipeline.rating import layouts
from ladderline.pipeline.rating.calibration import ACTIVITY, ADVANTAGE, ON_MAP, OPPOSITION, TENURE
from ladderline.pipeline.rating.context import total
from ladderline.pipeline.rating.forecast import forecast
from ladderline.pipeline.rating.skill import FAMILIARITY
from ladderline.pipeline.rating.state import Arrays, State
from ladderline.pipeline.rating.tables import NONE, Row, Rows
from ladderline.pipeline.rating.weights import ADVANTAGE as ADVANTAGE_TERM
from ladderline.pipeline.rating.weights import MATCHUP, RACES, key_parts

_NOBODY = 2**31 - 1  # a player number that owns no weights


class Entrant(NamedTuple):
    """One side of a match to predict."""

    number: int  # the player's row in the ladder, or NONE for a newcomer
    race: int = 0
    advantage: bool = False
    row: Row | None = None  # their PLAYER row, for a state that does not hold the players


class Parts(NamedTuple):
    """Log-odds in favour of side a, which sum to those of the probability."""

    skill: float  # the gap between the skills shown in the standings
    matchup: float
    against_race: float
    on_map: float  # with how much each has played there
    advantage: float
    activity: float  # recent play, absence, and what the ladder has learnt of them since each last played
    opposition: float  # the strength of recent opponents
    tenure: float  # time since each player's first match


class Prediction(NamedTuple):
    probability: float  # side a's expected result: its chance of a win, plus half that of a draw
    parts: Parts
    scale: float  # what uncertainty and decisiveness multiplied the gap in skill, and the context, by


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


def predict(
    state: State, a: Entrant, b: Entrant, *, at: int, map: int = 0, format: int = 0, importance: float = 1.0
) -> Prediction:
    """What the engine would publish for this match at the time `at`. Labels are numbers, with 0 for none."""
    match, sides = np.zeros(1, layouts.MATCH), np.zeros(2, layouts.APPEARANCE)
    match["played_at"], match["map"], match["format"], match["importance"] = at, map, format, importance
    newcomers = State(state.settings)
    newcomers.add_players(2, 0.0)
    players = newcomers.players.rows
    for side, entrant in enumerate((a, b)):
        sides["race"][side], sides["advantage"][side] = entrant.race, entrant.advantage
        sides["player"][side] = _NOBODY if entrant.number == NONE else entrant.number
        if entrant.number != NONE:
            players[side] = state.players.rows[entrant.number] if entrant.row is None else entrant.row
    return _explain(state.arrays(), match, sides, players)


@kernel
def _explain(arrays: Arrays, matches: Rows, sides: Rows, players: Rows) -> Prediction:
    seen = forecast(arrays, matches[0], sides[0], sides[1], players[0], players[1])
    ladder = arrays.ladder.rows[0]
    context, signals, weights = seen.context, seen.signals, ladder.signal_weights
    calibrated = arrays.settings[0].calibrate  # 1 or 0
    scale = seen.certainty + (seen.sharpened / seen.edge if seen.edge else 0.0)
    skill = players[0].skill - players[1].skill
    familiarity = ladder.trait_weights[FAMILIARITY] * (
        seen.a.traits[FAMILIARITY] - seen.b.traits[FAMILIARITY]
    )
    since_last_match = seen.edge - skill - familiarity - total(context)
    parts = Parts(
        scale * skill,
        scale * context.matchup,
        scale * context.against_race,
        scale * (context.on_map + familiarity) + calibrated * weights[ON_MAP] * signals.on_map,
        scale * context.advantage + calibrated * weights[ADVANTAGE] * signals.advantage,
        scale * since_last_match + calibrated * weights[ACTIVITY] * signals.activity,
        calibrated * weights[OPPOSITION] * signals.opposition,
        calibrated * weights[TENURE] * signals.tenure,
    )
    return Prediction(seen.published, parts, scale)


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
    found = weights[key_parts(weights["key"])[0] == ADVANTAGE_TERM]
    return _balance(found[0]) if len(found) else None
