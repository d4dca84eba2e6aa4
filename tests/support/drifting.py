"""Win-or-loss ladders whose true skills are known, rated by plain Elo or by the engine."""

import csv
import math
from dataclasses import dataclass, field
from datetime import date, timedelta

import numpy as np
from scipy.special import expit

from ladderline.pipeline.history import DAY, History
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.ladder.matches import play
from ladderline.pipeline.matchmaking.ledger import from_ladder
from ladderline.pipeline.matchmaking.policy import build_policy
from ladderline.pipeline.matchmaking.recent import Matches
from ladderline.pipeline.rating.units import to_points
from ladderline.schemas.model import ModelSettings
from ladderline.schemas.policy import Policy, Recommendation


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


class RatedLadder:
    """Drifting players whose matches go through the real engine, one period a day."""

    def __init__(self, world, settings=None):
        self.world = world
        self.ladder = Ladder.new("default", settings or ModelSettings())
        self.ladder.enrol(world.ids)
        self.days = 0

    @property
    def skills(self):
        """The engine's, in log-odds, in the order of the world's players."""
        return self.ladder.state.players.rows["skill"]

    def queue(self, players):
        return {self.world.ids[player]: to_points(float(self.skills[player])) for player in players}

    def play(self, pairs):
        """Plays pairs of ids, and returns the sorting that they had."""
        a, b = np.array([[self.ladder.roster.rows[player] for player in pair] for pair in pairs]).T
        variance = np.var(self.skills[np.r_[a, b]])
        sorting = 1 - np.mean((self.skills[a] - self.skills[b]) ** 2) / (2 * variance) if variance else 0.0
        play(
            self.ladder,
            history_of(self.world.ids, a, b, self.world.results(a, b), np.full(len(a), self.days)),
        )
        self.world.drift()
        self.days += 1
        return sorting

    def policy(self, earlier=None):
        matches = from_ladder(self.ladder)
        return build_policy("default", matches, self.ladder.settings, earlier=earlier, benchmark=False)


def history_of(ids, a, b, outcome, days):
    """A player has at most one match a day. Day 0 is 2020-01-01."""
    return History.of_duels(
        [f"{day}-{player}" for day, player in zip(days.tolist(), a.tolist(), strict=True)],
        (18_262 + days) * DAY,
        [ids[player] for player in a],
        [ids[player] for player in b],
        outcome,
        1 - outcome,
    )


def write_csv(matches, path):
    rows = zip(matches.played_at // DAY, matches.a, matches.b, matches.outcome, strict=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(
            [("played_at", "player_a", "player_b", "result")]
            + [
                (date(2020, 1, 1) + timedelta(int(d)), matches.players[a], matches.players[b], int(y))
                for d, a, b, y in rows
            ]
        )
    return path


def policy_of(sorting):
    """A policy that advises this sorting, which is all of the advice that pairing reads."""
    unused = dict.fromkeys(Recommendation.__struct_fields__, 0.0)
    return Policy(
        ladder="default", sort_cost=0.04, recommended=Recommendation(**unused | {"sorting": sorting})
    )
