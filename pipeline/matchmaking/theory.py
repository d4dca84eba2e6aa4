"""Nozawa's mean-field theory of a ladder, in which true skill has unit variance.

accuracy (r) is the correlation of rating with skill; gain (K) the share of a surprise that a rating takes
up; sorting (η) the correlation of opponents' ratings; scale (σ) the standard deviation of ratings;
persistence (λ) the correlation of a skill with itself a period later; noise (β²) an outcome's variance.
"""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class SteadyState:
    """Where the best policy settles: r∞, K*, σ* and η*."""

    accuracy: float
    gain: float
    scale: float
    sorting: float


def updated_variance(accuracy: float, gain: float, sorting: float, scale: float, noise: float) -> float:
    """The variance of ratings after a period's matches, before they are rescaled (Λ², equation 10)."""
    kept = scale**2 * ((1 - gain) ** 2 + gain**2 + 2 * gain * (1 - gain) * sorting)
    added = gain**2 * (noise + 2 * (1 - sorting * accuracy**2))
    shared = 2 * gain * (1 - 2 * gain) * (1 - sorting) * accuracy * scale
    return kept + added + shared


def transition(
    accuracy: float, gain: float, sorting: float, scale: float, persistence: float, noise: float
) -> float:
    """Accuracy one period later (Ψ, equation 9)."""
    covariance = accuracy * scale * (1 - gain * (1 - sorting)) + gain * (1 - sorting * accuracy**2)
    return persistence * covariance / math.sqrt(updated_variance(accuracy, gain, sorting, scale, noise))


def optimal_gain(accuracy: float, noise: float) -> float:
    """The gain that learns most from the next period (K*, equation 14). The best scale is the accuracy."""
    unknown = 1 - accuracy**2
    return unknown / (2 * unknown + noise)


def optimal_transition(accuracy: float, persistence: float, noise: float) -> float:
    """Accuracy one period later at the best gain and scale, whatever the sorting (Φ, equation 15)."""
    return persistence * math.sqrt(accuracy**2 + (1 - accuracy**2) * optimal_gain(accuracy, noise))


def ceiling(persistence: float, noise: float) -> float:
    """The highest accuracy that can be sustained while skills drift (r∞, the fixed point of Φ)."""
    kept = persistence**2
    lost = 1 - kept
    # B² − 4λ²(2 − λ²) with its factor 1 − λ² taken out, so that rounding cannot make it negative.
    discriminant = lost * (lost * (noise + 2) ** 2 + 4 * kept * noise)
    return math.sqrt(2 * kept / (lost * (noise + 2) + 2 * kept + math.sqrt(discriminant)))


def waiting(sorting: float) -> float:
    """The wait for an opponent, as a multiple of the wait under random pairing."""
    return 1 / (1 - sorting)


def sorting_cost(sorting: float, sort_cost: float) -> float:
    """What the extra wait costs (C, equation 19). Pairing unlike players on purpose saves nothing."""
    return sort_cost * (waiting(max(sorting, 0.0)) - 1)


def welfare(accuracy: float, sorting: float, sort_cost: float) -> float:
    """A period's match quality, less its cost of sorting (equation 12)."""
    return sorting * accuracy**2 - sorting_cost(sorting, sort_cost)


def optimal_sorting(accuracy: float, sort_cost: float) -> float:
    """The sorting with the highest welfare (η*, equation 20), which is none up to an accuracy of √κ."""
    return max(0.0, 1 - math.sqrt(sort_cost) / accuracy) if accuracy > 0 else 0.0


def steady_state(persistence: float, noise: float, sort_cost: float) -> SteadyState:
    accuracy = ceiling(persistence, noise)
    return SteadyState(
        accuracy, optimal_gain(accuracy, noise), accuracy, optimal_sorting(accuracy, sort_cost)
    )
