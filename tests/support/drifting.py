"""Win-or-loss ladders whose true skills are known, rated by plain Elo."""

import math
from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit

from pipeline.history import DAY
from pipeline.matchmaking.recent import Matches


def sorted_pairs(players, rating, sorting, rng):
    """Neighbours in a blurred order of rating, which correlate by `sorting` in a large pool."""
    blur = rng.standard_normal(len(players)) * (rating[players].std() or 1.0)
    order = players[np.argsort(math.sqrt(sorting) * rating[players] + math.sqrt(1 - sorting) * blur)]
    return order[: len(order) // 2 * 2].reshape(-1, 2)


@dataclass
class DriftingLadder:
    """Each player's skill drifts about `level`, which a test may move to plant a split."""

    players: int = 1_000
    spread: float = 0.7
    persistence: float = 0.99
    elo_k: float = 24.0
    seed: int = 0
    rounds: list = field(default_factory=list)
    truth: list = field(default_factory=list)

    def __post_init__(self):
        self.rng = np.random.default_rng(self.seed)
        self.ids = [f"p{player}" for player in range(self.players)]
        self.everyone = np.arange(self.players)
        self.level = np.zeros(self.players)
        self.form = self.rng.normal(0, self.spread, self.players)
        self.rating = np.zeros(self.players)

    @property
    def skill(self):
        return self.level + self.form

    def results(self, a, b):
        return (self.rng.random(len(a)) < expit(self.skill[a] - self.skill[b])).astype(float)

    def drift(self):
        fresh = self.spread * math.sqrt(1 - self.persistence**2)
        self.form = self.persistence * self.form + self.rng.normal(0, fresh, self.players)

    def play(self, pairs):
        a, b = self.rng.permuted(self.rng.permutation(pairs), axis=1).T
        won = self.results(a, b)
        self.rounds.append(
            (a, b, won, self.rating[a], self.rating[b], np.full(len(a), len(self.rounds) * DAY))
        )
        self.truth.append((self.skill[a], self.skill[b]))
        step = self.elo_k / 173.718 * (won - expit(self.rating[a] - self.rating[b]))
        self.rating[a] += step
        self.rating[b] -= step
        self.drift()

    def run(self, periods, sorting=0.0, groups=None, turnout=1.0):
        """Players meet only within their group, and turn up with the chance `turnout`."""
        for _ in range(periods):
            came = self.rng.random(self.players) < turnout
            queues = [group[came[group]] for group in groups or [self.everyone]]
            self.play(np.vstack([sorted_pairs(queue, self.rating, sorting, self.rng) for queue in queues]))
        return self

    def matches(self):
        return Matches(self.ids, *map(np.concatenate, zip(*self.rounds, strict=True)))

    def true_accuracy(self, last):
        """The correlation of rating with true skill over the last matches."""
        matches = self.matches().last(last)
        true_a, true_b = (np.concatenate(side)[-last:] for side in zip(*self.truth, strict=True))
        return np.corrcoef(np.r_[true_a, true_b], np.r_[matches.skill_a, matches.skill_b])[0, 1]
