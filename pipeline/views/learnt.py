"""What a ladder has learnt: the balance of its maps, races and heroes, and how well it has predicted."""

from typing import Literal

import numpy as np

from ladderline.pipeline.evaluation.scoring import score
from ladderline.pipeline.history import to_datetime
from ladderline.pipeline.matchmaking.recent import TAIL
from ladderline.pipeline.rating.balance import Balance, heroes, matchups, side_advantage
from ladderline.pipeline.rating.layouts import UNCOUNTED
from ladderline.pipeline.rating.lineups import appearance_range
from ladderline.pipeline.rating.state import State
from ladderline.pipeline.rating.tables import Rows
from ladderline.pipeline.rating.units import POINTS
from ladderline.pipeline.rating.weights import MATCHUP, RACES, key_parts
from ladderline.pipeline.views.accounts import label_name, map_number
from ladderline.pipeline.views.source import Source
from ladderline.schemas.answers.learnt import Accuracy, HeroRate, LadderBalance, MatchupRate, WinRate
from ladderline.schemas.policy import Policy

MATCHUPS = 5_000  # the most in one view of balance
SCORED_MATCHES = 20_000
_SCORED_SEATS = 200_000
_SAMPLED_MATCHES = 100_000
_MUCH_CHANGE = 0.1  # of a ladder's matches

BalanceOrder = Literal["played", "lopsided", "strongest"]


def _win_rate(learnt: Balance) -> tuple[float, float, float, float]:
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


async def balance(
    source: Source, only_map: str | None = None, order: BalanceOrder = "played"
) -> LadderBalance:
    notes, settings = source.notes, source.frame.settings
    on_map = None if only_map is None else map_number(source, only_map)
    weights = await source.rows("ladder_weights")
    shown, complete = _most_played(weights, source, on_map)
    found = matchups(State(settings, {"ladder_weights": shown}))
    played: dict[int, float] = {}
    for matchup in found:
        played[matchup.map] = played.get(matchup.map, 0.0) + matchup.balance.matches
    found.sort(key=lambda matchup: (matchup.map != 0, -played[matchup.map], matchup.map))
    rates = [
        MatchupRate(
            *_win_rate(learnt),
            label_name(notes.maps, number),
            notes.races[race - 1],
            notes.races[against - 1],
        )
        for number, race, against, learnt in found
    ]
    state = State(settings, {"ladder_weights": weights, "ladder": (await source.rows("ladder")).copy()})
    picks = [
        HeroRate(
            *_win_rate(learnt),
            notes.races[race - 1],
            POINTS * learnt.log_odds,
            POINTS * learnt.deviation,
            100 * rate,
        )
        for race, learnt, rate in heroes(state)
        if race <= len(notes.races)
    ]
    picks.sort(key=lambda hero: hero.hero)
    picks.sort(key=lambda hero: -hero.points if order == "strongest" else -hero.pick_percent)
    if order == "lopsided":
        for listed in (rates, picks):
            listed.sort(key=lambda rate: -abs(rate.win_percent - 50))
    advantage = side_advantage(state)
    return LadderBalance(rates, WinRate(*_win_rate(advantage)) if advantage else None, complete, picks)


async def accuracy(source: Source) -> Accuracy:
    """Of more than two sides, each is scored: the share of the others that it beat, against that expected."""
    matches = await source.rows("matches", max(0, source.length("matches") - SCORED_MATCHES))
    matches = matches[matches["first"] >= source.length("appearances") - _SCORED_SEATS]
    counted = matches["status"] & UNCOUNTED == 0
    if not counted.any():
        return Accuracy(0, None, None, None, None, None, [])
    seats = await source.rows("appearances", *appearance_range(matches))
    sides = matches["sides"].repeat(matches["participants"]).astype(np.int64)
    leads = np.diff(seats["side"], prepend=-1) != 0
    chosen = leads & counted.repeat(matches["participants"]) & ((sides > 2) | (seats["side"] == 0))
    outcomes = seats["half_points"][chosen] / (2 * (sides[chosen] - 1))
    scored = score(seats["expected"][chosen].astype(np.float64), outcomes, {})
    return Accuracy(
        int(counted.sum()),
        to_datetime(int(matches["played_at"][counted].min())),
        scored.log_loss,
        scored.brier,
        scored.accuracy,
        scored.calibration_error,
        scored.calibration,
    )


async def has_outgrown(source: Source, policy: Policy) -> bool:
    """Whether the ladder has a tenth more matches than the policy was made from, or fewer."""
    matches = source.length("matches")
    if abs(matches - policy.matches) <= _MUCH_CHANGE * policy.matches:
        return False
    # A policy leaves out the matches that do not count. On a long ladder, the latest stand for the rest.
    latest = await source.rows("matches", max(0, matches - _SAMPLED_MATCHES))
    uncounted = np.count_nonzero(latest["status"] & UNCOUNTED) / max(1, len(latest))
    read = min(matches, TAIL * matches // max(1, source.length("appearances")))
    matches -= round(uncounted * read)
    return abs(matches - policy.matches) > _MUCH_CHANGE * policy.matches
