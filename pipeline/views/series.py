"""The odds of a series of games, and of a knockout among some entrants.

A series is not independent games. The gap between two sides is not known exactly, and whatever it is holds
for every game. So a favourite gains less from a long series than one game's chance would suggest.
"""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.rating.units import POINTS
from ladderline.pipeline.views.accounts import accounts_of, names_of
from ladderline.pipeline.views.odds import chances, check_size
from ladderline.pipeline.views.source import Source
from ladderline.schemas.answers.odds import BracketEntry, Factor, MatchPrediction
from ladderline.schemas.api import ENTRANTS, GAMES
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Result

# A normal distribution as evenly spaced points, which follow the steep curve of a long series.
_POINTS = np.linspace(-6, 6, 241)
_WEIGHTS = np.exp(-(_POINTS**2) / 2) / np.exp(-(_POINTS**2) / 2).sum()
_SUREST = 1 - 1e-12


def _sigmoid(log_odds: NDArray[np.float64]) -> NDArray[np.float64]:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


def _log_odds(chance: float) -> float:
    chance = min(max(chance, 1 - _SUREST), _SUREST)
    return math.log(chance / (1 - chance))


def series_chance(game: float, deviation: float, best_of: int) -> float:
    """Of winning most of `best_of` games, given one game's chance, and the gap's deviation in log-odds."""
    if best_of == 1:
        return game
    spread, wanted = deviation * _POINTS, _log_odds(game)
    gap = wanted
    for _ in range(100):  # for the mean gap at which one game has its given chance
        gap += (miss := wanted - _log_odds(float(_WEIGHTS @ _sigmoid(gap + spread))))
        if abs(miss) < 1e-12:
            break
    each = _sigmoid(gap + spread)
    wins = range(best_of // 2 + 1, best_of + 1)
    return float(
        _WEIGHTS @ sum(float(math.comb(best_of, n)) * each**n * (1 - each) ** (best_of - n) for n in wins)
    )


def _check(best_of: int, sides: int) -> None:
    if isinstance(best_of, bool) or best_of not in range(1, GAMES + 1, 2):
        raise InputError(f"best_of: give an odd number of games from 1 to {GAMES}, and not {best_of!r:.60}")
    if best_of > 1 and sides > 2:
        raise InputError(f"best_of: a series has two sides, and this has {sides}")


async def _doubt(source: Source, sides: Sequence[Sequence[str]]) -> float:
    """One standard deviation of the gap between two sides, whose players weigh as in a forecast."""
    settings, variance = source.frame.settings, 0.0
    scale = (sum(map(len, sides)) / len(sides)) ** settings.team_exponent
    for side in sides:
        known, _, rows = await accounts_of(source, side)
        own = float((rows["deviation"] ** 2).sum()) + (len(side) - len(known)) * settings.initial_variance
        variance += (scale / len(side)) ** 2 * own
    return math.sqrt(variance)


def _ids_in(match: Result) -> list[list[str]]:
    return [[player.id for player in side.players] for side in match.sides]


async def series_chances(source: Source, match: Result, best_of: int) -> list[float]:
    """As `chances`, for a series of such matches."""
    _check(best_of, len(match.sides))
    found = await chances(source, match)
    if best_of == 1:
        return found
    first = series_chance(found[0], await _doubt(source, _ids_in(match)), int(best_of))
    return [first, 1 - first]


async def as_series(source: Source, game: MatchPrediction, best_of: int) -> MatchPrediction:
    """Changes the prediction in place. A last factor is what the series adds to one game's odds."""
    _check(best_of, len(game.sides))
    if best_of > 1:
        ids = [[one.player for one in side.players] for side in game.sides]
        first = series_chance(game.probability, await _doubt(source, ids), best_of)
        added = _log_odds(first) - _log_odds(game.probability)
        game.parts.append(Factor("series", f"Playing the best of {best_of}", added, POINTS * added))
        game.probability, game.best_of = first, best_of
        for side, chance in zip(game.sides, (first, 1 - first), strict=True):
            side.chance = chance
            for contender in side.players:
                contender.probability = chance
    return game


def draw_of(entrants: int) -> list[int]:
    """Seeds from 0, down the first round. The best two can meet only in the final. Higher ones are byes."""
    slots = [0]
    while len(slots) < entrants:
        slots = [seed for first in slots for seed in (first, 2 * len(slots) - 1 - first)]
    return slots


def rounds_won(beats: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each seed, the chance of getting through each round, given each one's chance against each other."""
    slots = np.array(draw_of(len(beats)))
    padded = np.ones((len(slots), len(slots)))
    padded[: len(beats), : len(beats)] = beats
    padded[len(beats) :] = 0
    position, alive, rounds = np.argsort(slots), np.ones(len(slots)), []
    for number in range(len(slots).bit_length() - 1):
        may_meet = (position[:, None] ^ position) >> number == 1
        rounds.append(alive := alive * ((padded * may_meet) @ alive))
    return np.transpose(rounds)[: len(beats)]


async def bracket(source: Source, field: Result, best_of: int) -> list[BracketEntry]:
    """The sides of `field` are the entrants. They are seeded by their mean chance against the others."""
    _check(best_of, 2)
    ids, count = _ids_in(field), len(field.sides)
    check_size(sum(map(len, ids)))
    if count > ENTRANTS:
        raise InputError(f"a bracket has up to {ENTRANTS} entrants, and this has {count}")
    beats = np.full((count, count), 0.5)
    for a, b in combinations(range(count), 2):
        match = Result(
            match_id="-",
            played_at=field.played_at,
            sides=[field.sides[a], field.sides[b]],
            map=field.map,
            format=field.format,
        )
        beats[a, b], beats[b, a] = await series_chances(source, match, best_of)
    order = np.argsort(-beats.sum(axis=1).round(9), kind="stable")
    names, slots = await names_of(source, [player for side in ids for player in side]), draw_of(count)
    entries = []
    for seed, (at, rounds) in enumerate(
        zip(order, rounds_won(beats[np.ix_(order, order)]).tolist(), strict=True)
    ):
        side, rival = ids[at], len(slots) - seed
        entries.append(
            BracketEntry(
                seed + 1,
                side[0] if len(side) == 1 else side,
                ", ".join(names.get(player) or player for player in side),
                rival if rival <= count else None,
                rounds[-1],
                rounds,
            )
        )
    return entries
