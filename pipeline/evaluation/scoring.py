"""How good predictions were. No measure depends on which side is listed first."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from ladderline.pipeline.evaluation.schedule import Schedule, Vector
from ladderline.schemas.answers.learnt import CalibrationBand

_SUREST = 1e-12  # keeps the loss of a certain, wrong prediction finite
_BANDS = 10
_RESAMPLES = 2_000
_FEWEST_DAYS = 5
_EDGES = np.linspace(0.5, 1, _BANDS + 1).round(6)


class Scores(Struct, frozen=True):
    log_loss: float
    brier: float
    accuracy: float | None  # over matches that were not drawn; an even call counts as half right
    calibration_error: float  # the mean gap between `predicted` and `observed`, weighted by matches
    calibration: list[CalibrationBand]
    settings: dict[str, float]  # those that tuning can change


class Difference(Struct, frozen=True):
    """One model's log loss less another's, with a 95% interval. That is None with under five days."""

    log_loss: float
    low: float | None
    high: float | None


def short_of_certain(predictions: Vector) -> Vector:
    return np.clip(predictions, _SUREST, 1 - _SUREST)


def log_losses(predictions: Vector, outcomes: Vector) -> Vector:
    """Each prediction's log loss. A draw has the target ½."""
    chance = short_of_certain(predictions)
    return -(outcomes * np.log(chance) + (1 - outcomes) * np.log1p(-chance))


class Scored(NamedTuple):
    scores: Scores
    losses: Vector  # of each match: the mean over its pairs of sides


class _Sums(NamedTuple):
    """Sums over the pairs in each band. All but the count are weighted."""

    pairs: Vector
    weight: Vector
    predicted: Vector
    observed: Vector
    log_loss: Vector
    brier: Vector
    decided: Vector
    right: Vector


def score(predictions: Vector, outcomes: Vector, settings: dict[str, float]) -> Scores:
    """Scores predictions that each count the same."""
    losses = log_losses(predictions, outcomes)
    return _scores(_Sums(*_add_up(predictions, outcomes, losses, np.ones(len(outcomes)))), settings)


def score_walk(
    schedule: Schedule, walk: Iterable[Vector], cut: int, settings: dict[str, float] | None = None
) -> Scored:
    """Scores the games from `cut` on. Each counts the same, however many sides it has."""
    sums, by_game = np.zeros((len(_Sums._fields), _BANDS)), np.zeros(len(schedule))
    for piece, predictions in zip(schedule.pieces, walk, strict=True):
        if piece.stop > cut:
            pairs = schedule.pairs(piece)
            tested = slice(np.searchsorted(pairs.game, cut), None)
            chances, outcomes, weights = predictions[tested], pairs.outcome[tested], pairs.weight[tested]
            losses = log_losses(chances, outcomes)
            sums += _add_up(chances, outcomes, losses, weights)
            by_game[piece.start : piece.stop] = np.bincount(
                pairs.game[tested] - piece.start, weights * losses
            )
    return Scored(_scores(_Sums(*sums), settings or {}), by_game[cut:])


def _add_up(predictions: Vector, outcomes: Vector, losses: Vector, weights: Vector) -> Vector:
    chance = np.maximum(predictions, 1 - predictions)
    favourite_got = 0.5 + np.sign(predictions - 0.5) * (outcomes - 0.5)
    band, decided = np.digitize(chance, _EDGES[1:-1]), outcomes != 0.5
    values = (
        1,
        chance,
        favourite_got,
        losses,
        (predictions - outcomes) ** 2,
        decided,
        decided * favourite_got,
    )
    weighted = [np.bincount(band, weights * value, _BANDS) for value in values]
    return np.array([np.bincount(band, minlength=_BANDS), *weighted], np.float64)


def _scores(sums: _Sums, settings: dict[str, float]) -> Scores:
    total, bands = sums.weight.sum(), []
    for band in np.flatnonzero(sums.pairs):
        low, high = _EDGES[band : band + 2].tolist()
        predicted, observed = (float(of[band] / sums.weight[band]) for of in (sums.predicted, sums.observed))
        bands.append(CalibrationBand(low, high, int(sums.pairs[band]), predicted, observed))
    return Scores(
        log_loss=float(sums.log_loss.sum() / total),
        brier=float(sums.brier.sum() / total),
        accuracy=float(sums.right.sum() / sums.decided.sum()) if sums.decided.any() else None,
        calibration_error=float(np.abs(sums.predicted - sums.observed).sum() / total),
        calibration=bands,
        settings=settings,
    )


def difference(losses: Vector, others: Vector, days: NDArray[np.int64]) -> Difference:
    """Whole days are resampled, because one day's matches share players and so share their luck."""
    gaps = losses - others
    day_of = np.unique(days, return_inverse=True)[1]
    totals, counts = np.bincount(day_of, gaps), np.bincount(day_of)
    if len(counts) < _FEWEST_DAYS:
        return Difference(float(gaps.mean()), None, None)
    random = np.random.default_rng(0)
    draws = (random.integers(len(counts), size=len(counts)) for _ in range(_RESAMPLES))
    low, high = np.quantile([totals[drawn].sum() / counts[drawn].sum() for drawn in draws], [0.025, 0.975])
    return Difference(float(gaps.mean()), float(low), float(high))
