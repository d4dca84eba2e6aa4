"""What the model believes: a match's odds, the balance of maps and races, and how right it has been."""

import asyncio
from dataclasses import dataclass
from typing import Literal

import numpy as np
from msgspec.structs import astuple

from ladderline.pipeline.evaluation.scoring import score
from ladderline.pipeline.history import to_datetime
from ladderline.pipeline.rating import prediction
from ladderline.pipeline.rating.layouts import UNCOUNTED
from ladderline.pipeline.rating.state import State
from ladderline.pipeline.rating.tables import Rows
from ladderline.pipeline.rating.units import NEVER, POINTS, to_points
from ladderline.pipeline.rating.weights import MATCHUP, RACES, key_parts
from ladderline.pipeline.views.accounts import label_name, label_number
from ladderline.pipeline.views.players import own_weights, two_accounts
from ladderline.pipeline.views.source import NotFound, Source
from ladderline.schemas.api import (
    Accuracy,
    CalibrationBand,
    Contender,
    Factor,
    LadderBalance,
    MatchPrediction,
    MatchupRate,
    WinRate,
)

MATCHUPS = 5_000  # the most in one view of balance
SCORED_MATCHES = 20_000

_FACTORS = {
    "skill": "The gap in skill, allowing for uncertainty",
    "matchup": "The race matchup",
    "against_race": "Each player against the other's race",
    "on_map": "Each player on this map",
    "advantage": "The side advantage",
    "activity": "Recent practice and absence",
    "opposition": "The strength of recent opponents",
    "tenure": "Time on the ladder",
}


@dataclass(frozen=True)
class Conditions:
    """A race that is not given is the one that the player last played."""

    map: str | None = None
    format: str | None = None
    race_a: str | None = None
    race_b: str | None = None
    advantage: Literal["a", "b"] | None = None


class _Labels:
    """Numbers labels. One that the ladder has not seen gets the number that a match would give it."""

    def __init__(self, kind: str, names: list[str], notes: list[str]) -> None:
        self._kind, self.names, self._notes = kind, list(names), notes

    def number(self, label: str | None) -> int:
        if not label or label.isspace():
            return 0
        if (number := label_number(self.names, label)) is None:
            self._notes.append(f"The ladder has not seen the {self._kind} {label!r}, so it is taken as new.")
            self.names.append(label)
        return number or len(self.names)


async def predict(source: Source, a: str, b: str, conditions: Conditions) -> MatchPrediction:
    """The probability that the engine would publish if they met right after the ladder's latest match."""
    accounts = await two_accounts(source, a, b)
    notes = [
        f"The player {account.id!r} is banned, so none of their matches counts here."
        for account in accounts
        if account.row["banned"]
    ]
    maps, races = _Labels("map", source.notes.maps, notes), _Labels("race", source.notes.races, notes)
    formats = _Labels("format", source.notes.formats, notes)
    on_map, in_format = maps.number(conditions.map), formats.number(conditions.format)
    entrants = [
        prediction.Entrant(
            account.number,
            races.number(race) or int(account.row["race"]),
            conditions.advantage == side,
            account.row,
        )
        for account, side, race in zip(accounts, "ab", (conditions.race_a, conditions.race_b), strict=True)
    ]
    tables = {
        "ladder": (await source.rows("ladder")).copy(),
        "ladder_weights": (await source.rows("ladder_weights")).copy(),
        "player_weights": np.concatenate([await own_weights(source, account) for account in accounts]),
    }
    state, clock = State(source.frame.settings, tables), source.frame.clock
    # In a thread, because the first call after an install compiles.
    found = await asyncio.to_thread(
        prediction.predict,
        state,
        *([one] for one in entrants),
        at=0 if clock == NEVER else clock,
        map=on_map,
        format=in_format,
    )
    first, second = (
        Contender(
            account.id,
            account.name,
            label_name(races.names, entrant.race),
            entrant.advantage,
            to_points(float(account.row["skill"])),
            POINTS * float(account.row["deviation"]),
            chance,
        )
        for account, entrant, chance in zip(
            accounts, entrants, (found.probability, 1 - found.probability), strict=True
        )
    )
    parts = [
        Factor(name, _FACTORS.get(name, name), value + 0.0, POINTS * value + 0.0)
        for name, value in found.parts._asdict().items()
    ]
    labels = label_name(maps.names, on_map), label_name(formats.names, in_format)
    return MatchPrediction(found.probability, first, second, *labels, parts, notes)


def _win_rate(learnt: prediction.Balance) -> tuple[float, float, float, float]:
    edges = learnt.log_odds + 1.96 * learnt.deviation * np.array([0, -1, 1])
    middle, low, high = (100 / (1 + np.exp(-edges))).tolist()
    return middle, low, high, learnt.matches


def _most_played(weights: Rows, source: Source, on_map: int | None) -> tuple[Rows, bool]:
    """The matchups to show, and whether that is all of them. A weight may be newer than the names."""
    terms, maps, _, second_race = key_parts(weights["key"])
    named = (maps <= len(source.notes.maps)) & (second_race <= len(source.notes.races))
    wanted = np.isin(terms, (MATCHUP, RACES)) if on_map is None else (terms == MATCHUP) & (maps == on_map)
    chosen = weights[named & wanted]
    return chosen[np.argsort(-chosen["matches"], kind="stable")[:MATCHUPS]], len(chosen) <= MATCHUPS


async def balance(source: Source, only_map: str | None = None) -> LadderBalance:
    notes, settings = source.notes, source.frame.settings
    on_map = None if only_map is None else label_number(notes.maps, only_map)
    if only_map is not None and on_map is None:
        raise NotFound(f"the ladder has no map {only_map!r}")
    weights = await source.rows("ladder_weights")
    shown, complete = _most_played(weights, source, on_map)
    matchups = prediction.matchups(State(settings, {"ladder_weights": shown}))
    played: dict[int, float] = {}
    for matchup in matchups:
        played[matchup.map] = played.get(matchup.map, 0.0) + matchup.balance.matches
    matchups.sort(key=lambda matchup: (matchup.map != 0, -played[matchup.map], matchup.map))
    rates = [
        MatchupRate(
            *_win_rate(learnt),
            label_name(notes.maps, number),
            notes.races[race - 1],
            notes.races[against - 1],
        )
        for number, race, against, learnt in matchups
    ]
    advantage = prediction.side_advantage(State(settings, {"ladder_weights": weights}))
    return LadderBalance(rates, WinRate(*_win_rate(advantage)) if advantage else None, complete)


async def accuracy(source: Source) -> Accuracy:
    end = source.length("matches")
    start = max(0, end - SCORED_MATCHES)
    matches = await source.rows("matches", start, end)
    counted = matches["status"] & UNCOUNTED == 0
    if not counted.any():
        return Accuracy(0, None, None, None, None, None, [])
    first_sides = (await source.rows("appearances", 2 * start, 2 * end))[::2]
    expected, outcomes = first_sides["expected"][counted], first_sides["half_points"][counted] / 2
    scored = score(expected.astype(np.float64), outcomes, {})
    return Accuracy(
        len(outcomes),
        to_datetime(int(matches["played_at"][counted].min())),
        scored.log_loss,
        scored.brier,
        scored.accuracy,
        scored.calibration_error,
        [CalibrationBand(*astuple(band)) for band in scored.calibration],
    )
