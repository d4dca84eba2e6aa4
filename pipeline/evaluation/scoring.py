"""How good predictions were. No measure depends on which side is listed first."""

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from ladderline.pipeline.evaluation.schedule import Vector

_SUREST = 1e-12  # keeps the loss of a certain, wrong prediction finite
_BANDS = 10
_RESAMPLES = 2_000
_FEWEST_DAYS = 5


class Band(Struct, frozen=True):
    """Matches whose favourite was given between `low` and `high`, and how the favourites did."""

    low: float
    high: float
    matches: int
    predicted: float
    observed: float


class Scores(Struct, frozen=True):
    log_loss: float
    brier: float
    accuracy: float | None  # over matches that were not drawn; an even call counts as half right
    calibration_error: float  # the mean gap between `predicted` and `observed`, weighted by matches
    calibration: list[Band]
    settings: dict[str, float]  # those that tuning can change


class Difference(Struct, frozen=True):
    """One model's log loss less another's, with a 95% interval. That is None with under five days."""

    log_loss: float
    low: float | None
    high: float | None


def short_of_certain(predictions: Vector) -> Vector:
    return np.clip(predictions, _SUREST, 1 - _SUREST)


def log_losses(predictions: Vector, outcomes: Vector) -> Vector:
    """Of each match. A draw has the target ½."""
    chance = short_of_certain(predictions)
    return -(outcomes * np.log(chance) + (1 - outcomes) * np.log1p(-chance))


def score(predictions: Vector, outcomes: Vector, settings: dict[str, float]) -> Scores:
    chance = np.maximum(predictions, 1 - predictions)
    favourite_got = 0.5 + np.sign(predictions - 0.5) * (outcomes - 0.5)
    decided = outcomes != 0.5
    bands = _bands(chance, favourite_got)
    return Scores(
        log_loss=float(log_losses(predictions, outcomes).mean()),
        brier=float(np.mean((predictions - outcomes) ** 2)),
        accuracy=float(favourite_got[decided].mean()) if decided.any() else None,
        calibration_error=sum(b.matches * abs(b.predicted - b.observed) for b in bands) / len(outcomes),
        calibration=bands,
        settings=settings,
    )


def _bands(chance: Vector, favourite_got: Vector) -> list[Band]:
    edges = np.linspace(0.5, 1, _BANDS + 1).round(6)
    band_of = np.digitize(chance, edges[1:-1])
    bands = []
    for band in np.unique(band_of):
        inside = band_of == band
        low, high = edges[band : band + 2].tolist()
        predicted, observed = float(chance[inside].mean()), float(favourite_got[inside].mean())
        bands.append(Band(low, high, int(inside.sum()), predicted, observed))
    return bands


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
