import numpy as np
import pytest

from ladderline.pipeline.history import DAY
from ladderline.pipeline.ladder.matches.play import store
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.rating import engine
from ladderline.pipeline.rating.skill import EXPERIENCE
from ladderline.pipeline.synthetic import generate
from ladderline.schemas.model import ModelSettings
from tests.support.duels import START, duels, random_pairs, rated, varied, win


def test_a_win_never_lowers_skill_and_a_loss_never_raises_it():
    history = varied()
    _, steps = rated(history)
    change = (steps["after"]["skill"] - steps["before"]["skill"]) * np.outer(history.result - 0.5, [1, -1])
    assert change.min() == 0
    assert (change[history.result != 0.5] > 0).mean() > 0.8


def test_skill_and_deviation_describe_the_true_skill():
    truth = generate(players=100, matches=20_000, days=200, seed=2, end=START)
    ladder, _ = rated(truth.history)
    players = ladder.state.players.rows
    true = truth.skill[[truth.players.index(player) for player in ladder.roster.ids]]
    error = players["skill"] - true
    assert np.corrcoef(players["skill"], true)[0, 1] > 0.88
    assert 0.7 < np.std((error - error.mean()) / players["deviation"]) < 1.4


def test_absence_widens_the_deviation_up_to_a_limit():
    def variance_after(days):
        return rated(duels("aa", "bb", 0.5, [0, days]))[1]["after"]["deviation"][1, 0] ** 2

    assert variance_after(0) < variance_after(1_000) < variance_after(50_000) < 4
    assert variance_after(50_000) == variance_after(60_000)


@pytest.mark.parametrize(("daily_variance", "low", "high"), [(0, -3, -0.3), (4e-3, 1.5, 3)])
def test_the_drift_moves_toward_how_fast_skills_really_change(daily_variance, low, high):
    random, days = np.random.default_rng(1), np.arange(20_000) // 10
    skill = np.cumsum(random.normal(0, daily_variance**0.5, (2_000, 20)), axis=0) + random.normal(size=20)
    a, b = random_pairs(random, 20, len(days))
    ladder, _ = rated(duels(a, b, win(random, skill[days, a] - skill[days, b]), days))
    assert low <= ladder.state.ladder.rows["log_drift"][0] <= high  # ln(4e-3 / 2e-4) is 3


@pytest.mark.parametrize("variance", [0.3, 2.0])
def test_a_newcomers_variance_moves_toward_how_much_newcomers_really_differ(variance):
    """A first step is in proportion to v₀/d, so that is what must match the truth.

    An ideal fit to 3,000 players, each known to a variance of 0.3, has a relative error of
    √(2/3,000)·(1 + 0.3/variance): 5% and 3%. The bound is twice the larger.
    """
    random, count = np.random.default_rng(1), 30_000
    a, b = (side + np.arange(count) // 10 for side in random_pairs(random, 40, count))
    skill = random.normal(0, variance**0.5, 3_100)
    ladder, _ = rated(duels(a, b, win(random, skill[a] - skill[b]), np.arange(count) / 100))
    learnt = np.exp(ladder.state.ladder.rows["log_start"][0])
    damping = 1 + 2 * learnt / 4 / (1 + np.pi * 2 * learnt / 8)  # d = 1 + 2·v₀·c²/4, between two newcomers
    assert learnt / damping == pytest.approx(variance, rel=0.1)


def test_a_planted_gain_from_experience_is_recovered():
    random, count = np.random.default_rng(1), 30_000
    joined = np.arange(count) // 50  # the 40 newest players are the ones who play
    a, b = (side + joined for side in random_pairs(random, 40, count))
    talent, played, edge = random.normal(size=700), np.zeros(700), np.empty(count)
    for row, pair in enumerate(zip(a, b, strict=True)):
        strength = [talent[player] + 0.5 * np.log(1 + played[player] / 5) for player in pair]
        edge[row] = strength[0] - strength[1]
        played[list(pair)] += 1
    ladder, _ = rated(duels(a, b, win(random, edge), np.arange(count) / 2), activity_half_life=0.01)
    assert ladder.state.ladder.rows["trait_weights"][0, EXPERIENCE] == pytest.approx(0.5, abs=0.12)


def test_the_drift_settles_on_a_busy_ladder():
    history = generate(players=4_000, matches=400_000, days=1_000, seed=1, end=20_000 * DAY).history
    ladder, seen = Ladder.new("busy", ModelSettings()), []
    store(ladder, history)
    for rows in np.array_split(np.arange(len(history)), 20):
        engine.rate(ladder.state, rows, 2 * len(rows))
        seen.append(ladder.state.ladder.rows["log_drift"][0])
    assert np.ptp(seen[10:]) < 0.2
