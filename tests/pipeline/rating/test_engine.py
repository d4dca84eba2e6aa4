import math
from collections import defaultdict
from types import SimpleNamespace

import numpy as np
import pytest

from ladderline.pipeline.history import DAY
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.ladder.matches import play
from ladderline.pipeline.rating import engine, layouts
from ladderline.pipeline.rating.units import POINTS, to_log_odds
from ladderline.schemas.model import ModelSettings
from tests.support.duels import duels, random_pairs, rated, swapped, varied


def sigmoid(x):
    return 1 / (1 + math.exp(-x))


def test_a_first_win_moves_skill_and_score_as_arithmetic_says():
    _, [(winner, loser)] = rated(duels(["a"], ["b"], 1), initial_variance=0.6, match_variance=0.001)
    certainty = (1 + math.pi * 1.2 / 8) ** -0.5
    information = certainty**2 / 4
    shared = 1 + information * 1.2
    gain = sigmoid(900 / POINTS)
    assert winner["expected"] == 0.5
    assert winner["skill_after"] == -loser["skill_after"] == pytest.approx(0.6 * certainty * 0.5 / shared)
    assert winner["deviation_after"] ** 2 == pytest.approx(0.6 * (1 - 0.6 * information / shared) + 0.001)
    assert winner["rating_after"] == -loser["rating_after"] == pytest.approx(gain * 0.5 / (0.25 + 0.4 + 0.5))


class Textbook:
    """The filter without traits, races or calibration, and the live step, in plain Python."""

    def __init__(self):
        self.players = defaultdict(lambda: SimpleNamespace(form=0, theta=0, curvature=0, day=None, matches=0))
        self.states, self.loads = {}, {}
        self.spread, self.draws = 50.0, 0.0

    def state(self, key, day):
        prior = {"skill": 1.0, "map": 0.04, "home": 0.1, "own home": 0.02}[key[0]]
        mean, variance, last = self.states.get(key, (0.0, prior, day))
        if key[0] == "skill":
            return mean, variance + 2e-4 * (day - last)
        return mean, min(prior, variance + prior * (day - last) / 4_000)

    def play(self, a, b, y, day, on_map, advantage, importance):
        load, last = self.loads.get(frozenset((a, b)), (0, day))
        load *= math.exp((last - day) / 7)
        load *= load >= 0.01
        w = min(1, (8 - load) / 2)
        self.loads[frozenset((a, b))] = load + w, day

        signs = {("skill", a): 1, ("skill", b): -1, ("map", a, on_map): 1, ("map", b, on_map): -1}
        if advantage:
            signs |= {("home",): advantage, ("own home", a if advantage > 0 else b): advantage}
        before = {key: self.state(key, day) for key in signs}
        offset = sum(sign * before[key][0] for key, sign in signs.items() if key[0] != "skill")
        total = sum(variance for _, variance in before.values())
        c = (1 + math.pi * total / 8) ** -0.5
        p = sigmoid(c * (before["skill", a][0] - before["skill", b][0] + offset))

        by_score = sigmoid(self.players[a].theta - self.players[b].theta + offset)
        self.step(a, y - by_score, by_score, w * importance, w * (y - p), day)
        self.step(b, by_score - y, by_score, w * importance, w * (p - y), day)

        self.spread += w * p * (1 - p)
        self.draws += w * (y == 0.5)
        evidence = w * self.spread / (self.spread - self.draws / 4)
        h = evidence * c * c * p * (1 - p)
        for key, (mean, variance) in before.items():
            mean += signs[key] * variance * c * evidence * (y - p) / (1 + h * total)
            variance -= variance**2 * h / (1 + h * total)
            self.states[key] = mean, variance + w * 1e-4 * (key[0] == "skill"), day
        return p, w, offset, self.states["skill", a][0], self.players[a].theta, self.players[b].theta

    def step(self, name, miss, expected, weight, surprise, day):
        player = self.players[name]
        days = 0 if player.day is None else day - player.day
        player.form *= 0.5 ** (days / 7)
        veteran = player.matches >= 50 and POINTS * math.sqrt(self.states["skill", name][1]) < 70
        breakout = player.form >= (2.5 if veteran else 4)
        gain = 1 + (0.3 if player.form >= 0 else 0.1) * math.tanh(player.form)
        gain *= sigmoid(900 / POINTS - player.theta) * (1.2 if breakout else 1)
        player.curvature = player.curvature * 0.5 ** (days / 180) + weight * expected * (1 - expected)
        player.theta += gain * weight * miss / (player.curvature + 0.4 + (0.1 if breakout else 0.5))
        player.form, player.day, player.matches = player.form + surprise, day, player.matches + 1


def test_the_engine_agrees_with_a_plain_python_reading_of_the_model():
    random, count = np.random.default_rng(3), 1_200
    a, b = random_pairs(random, 6, count)
    history = duels(
        a,
        b,
        random.choice([0, 0.5, 1], count, p=[0.4, 0.1, 0.5]),
        np.cumsum(random.choice([0, 0.25, 90], count, p=[0.8, 0.195, 0.005])),
        map=random.choice(["x", "y"], count),
        advantage=random.integers(-1, 2, count),
        importance=random.choice([0.5, 1, 2], count),
    )
    _, steps = rated(history, calibrate=False, adapt_drift=False, volatility=0, trait_variance=0)
    columns = history.result, history.played_at / DAY, history.map, history.advantage, history.importance
    expected = list(map(Textbook().play, a, b, *(np.asarray(column).tolist() for column in columns)))
    found = [steps[name][:, 0] for name in ("expected", "weight", "offset", "skill_after", "rating_after")]
    np.testing.assert_allclose(np.array([*found, steps["rating_after"][:, 1]]).T, expected, atol=1e-9)
    assert steps["weight"].min() < 0.5  # so rematches and breakouts were both exercised
    assert steps["gain"].max() > 1.4


def test_swapping_the_sides_of_every_match_changes_no_skill_by_a_bit():
    history = varied()
    (_, steps), (_, mirrored) = rated(history), rated(swapped(history))
    for name in ("skill_after", "deviation_after", "offset"):
        np.testing.assert_array_equal(steps[name], mirrored[name][:, ::-1])
    for name in ("expected", "rating_after"):
        np.testing.assert_allclose(steps[name], mirrored[name][:, ::-1], atol=1e-12)


@pytest.mark.parametrize("size", [7, 1_000])
def test_how_a_history_is_cut_into_batches_changes_nothing(size):
    history = varied()
    whole, steps = rated(history)
    ladder = Ladder.new("test", ModelSettings())
    parts = [play(ladder, history[start : start + size]).steps for start in range(0, len(history), size)]
    assert np.concatenate(parts).tobytes() == steps.tobytes()
    assert ladder.state.ladder.rows.tobytes() == whole.state.ladder.rows.tobytes()


def test_a_replay_ends_where_the_first_reading_did():
    ladder, _ = rated(varied())
    state = ladder.state
    players, shared = state.players.rows.copy(), state.ladder.rows.copy()
    state.forget_matches()
    engine.rate_again(state, np.arange(len(state.matches)))
    for name, *_ in layouts.PLAYED:
        np.testing.assert_array_equal(state.players.rows[name], players[name])
    assert state.ladder.rows.tobytes() == shared.tobytes()


def seeded(points, history):
    ladder = Ladder.new("test", ModelSettings())
    ladder.enrol(points)
    ladder.state.players.rows["seed"] = to_log_odds(np.array(list(points.values()), float))
    ladder.state.start(ladder.state.players.rows, 0.0)
    return ladder, play(ladder, history).steps


def test_a_seed_of_100_beating_one_of_5000_is_a_bounded_change():
    _, [(low, high)] = seeded({"low": 100, "high": 5_000}, duels(["low"], ["high"], 1))
    assert 0 < low["skill_after"] - low["skill_before"] < 1
    assert -1 < high["skill_after"] - high["skill_before"] < 0
    assert 0 < low["rating_after"] - low["rating_before"] < 1.2


@pytest.mark.parametrize("result", [0, 0.5, 1])
def test_any_run_between_the_wildest_seeds_stays_finite(result):
    count = 2_000
    history = duels(["low"] * count, ["high"] * count, result, np.arange(count) * 9, map="x", advantage=1)
    ladder, steps = seeded({"low": -20_000, "high": 20_000}, history)
    for name in layouts.STEP.names:
        assert np.isfinite(steps[name]).all(), name
    assert np.abs(ladder.state.ladder.rows["signal_weights"]).max() < 10


def test_a_late_match_counts_and_moves_no_clock_back():
    ladder, steps = rated(duels("aa", "bb", 1, [10, 7]))
    same_day, expected = rated(duels("aa", "bb", 1, [10, 10]))
    assert steps.tobytes() == expected.tobytes()
    assert ladder.state.clock == same_day.state.clock


def test_a_sitting_halves_after_seven_matches_and_never_weighs_eight():
    _, steps = rated(duels("a" * 40, "b" * 40, 1))
    weights = steps["weight"][:, 0]
    assert weights[:10].tolist() == [1] * 7 + [0.5, 0.25, 0.125]
    assert weights.sum() < 8


def test_a_sitting_too_long_for_any_weight_stays_finite():
    _, steps = rated(duels("a" * 200, "b" * 200, 1, map="x"))
    assert steps["weight"][-1, 0] == 0
    assert steps["skill_after"][-1, 0] == pytest.approx(steps["skill_after"][60, 0])
