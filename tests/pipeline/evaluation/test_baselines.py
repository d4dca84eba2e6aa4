import math
from collections import defaultdict
from itertools import chain, combinations

import numpy as np
import pytest
import trueskill
from openskill.models import BradleyTerryFull, PlackettLuce

from ladderline.pipeline.evaluation import glicko2
from ladderline.pipeline.evaluation.backtest import BASELINES
from ladderline.pipeline.evaluation.elo import predict_elo
from ladderline.pipeline.evaluation.openskill import predict_openskill
from ladderline.pipeline.evaluation.schedule import Schedule
from ladderline.pipeline.evaluation.trueskill import predict_trueskill
from ladderline.pipeline.rating.units import POINTS
from tests.support.backtests import any_shapes, lobbies, whole
from tests.support.duels import duels, swapped, varied, with_results


def predict(name, history, pick="start"):
    model, knobs = BASELINES[name]
    return whole(
        model(Schedule.of(history), **{key: float(getattr(knob, pick)) for key, knob in knobs.items()})
    )


def test_elo_follows_its_formula_and_predicts_a_day_from_the_days_before():
    predictions = whole(predict_elo(Schedule.of(duels("aaa", "bbb", 1, [0, 0.5, 1])), k=32))
    second_gain = 32 * (1 - 1 / (1 + 10 ** (-32 / 400)))
    assert predictions == pytest.approx([0.5, 0.5, 1 / (1 + 10 ** (-2 * (16 + second_gain) / 400))])


def test_glicko2_gives_glickmans_worked_example():
    players = np.zeros(4, glicko2.PLAYER)
    players["mean"] = (np.array([1500, 1400, 1550, 1700]) - 1500) / POINTS
    players["variance"] = (np.array([200, 30, 100, 300]) / POINTS) ** 2
    players["volatility"] = 0.06
    player = players[0]
    for opponent, outcome in zip(players[1:], [1.0, 0.0, 0.0], strict=True):
        glicko2.add_game(player, opponent, outcome)
    glicko2.close_period(player, 0.5)
    assert 1500 + POINTS * player["mean"] == pytest.approx(1464.06, abs=0.01)  # he rounds as he goes
    assert POINTS * math.sqrt(player["variance"]) == pytest.approx(151.52, abs=0.01)
    assert 0.05999 <= player["volatility"] < 0.06


def test_glicko2_grows_less_sure_over_idle_periods():
    soon, late = (
        whole(glicko2.predict_glicko2(Schedule.of(duels("aa", "bb", 1, [0, day])), 350, 0.06, 0.5))[1]
        for day in (1, 101)
    )
    # One win between newcomers gives 1662.31 ± 290.32 against 1337.69.
    for found, idle in ((soon, 0), (late, 100)):
        variance = 2 * ((290.32 / POINTS) ** 2 + idle * 0.06**2)
        log_odds = 324.62 / POINTS / math.sqrt(1 + 3 * variance / math.pi**2)
        assert found == pytest.approx(1 / (1 + math.exp(-log_odds)), abs=1e-4)


def test_team_elo_pays_each_player_their_sides_mean_surprise():
    history = lobbies([([["a", "b"], ["c"], ["d"]], [1, 2, 2]), ([["a", "c"], ["d"]], [1, 2])])
    # a gains 32·½. c and d each lose to one side and tie with the other, so they lose 32·¼.
    assert whole(predict_elo(Schedule.of(history), k=32))[-1] == pytest.approx(
        1 / (1 + 10 ** (-(4 + 8) / 400))
    )


def through_package(matches, rating, rate, chance):
    ratings, predictions = defaultdict(rating), []
    for sides, ranks in matches:
        teams = [[ratings[player] for player in side] for side in sides]
        predictions += [chance(a, b) for a, b in combinations(teams, 2)]
        ratings.update(zip(chain(*sides), chain(*rate(teams, ranks=ranks)), strict=True))
    return predictions


@pytest.mark.parametrize(("pairwise", "model"), [(0, PlackettLuce), (1, BradleyTerryFull)])
def test_openskill_agrees_with_its_package_on_any_shape(pairwise, model):
    matches, package = any_shapes(300), model(sigma=6.0, tau=0.3)
    wanted = through_package(
        matches, package.rating, package.rate, lambda *two: package.predict_win(list(two))[0]
    )
    found = predict_openskill(Schedule.of(lobbies(matches)), 6.0, 0.3, 1.0, pairwise)
    np.testing.assert_allclose(whole(found), wanted, atol=1e-9)


def test_trueskill_agrees_with_its_package_on_any_shape():
    matches, package = any_shapes(300), trueskill.TrueSkill(sigma=6.0, tau=0.3, draw_probability=0.15)

    def chance(a, b):
        margin = trueskill.calc_draw_margin(0.15, len(a + b), package)
        lead = sum(player.mu for player in a) - sum(player.mu for player in b)
        spread = math.sqrt(sum(player.sigma**2 + package.beta**2 for player in a + b))
        return (package.cdf((lead - margin) / spread) + package.cdf((lead + margin) / spread)) / 2

    wanted = through_package(matches, package.create_rating, package.rate, chance)
    found = predict_trueskill(Schedule.of(lobbies(matches)), 6.0, 0.3, 0.15, 1.0)
    np.testing.assert_allclose(whole(found), wanted, atol=1e-4)  # each stops passing messages at about that


@pytest.mark.parametrize("name", ["elo", "trueskill", "openskill"])
@pytest.mark.parametrize("pick", ["low", "start", "high"])
def test_lobbies_of_250_give_probabilities(name, pick):
    random, everyone = np.random.default_rng(1), [[str(player)] for player in range(250)]
    history = lobbies([(everyone, np.minimum(random.permutation(250) + 1, 150)) for _ in range(12)])
    predictions = predict(name, history, pick)
    assert ((predictions >= 0) & (predictions <= 1)).all()


@pytest.mark.parametrize("name", BASELINES)
class TestEveryBaseline:
    def test_sees_no_result_of_the_day_it_predicts_or_later(self, name):
        history = varied(days=30)
        days = Schedule.of(history).days
        changed = with_results(history, np.where(days >= days[700], 0.5, history.result))
        same = predict(name, history) == predict(name, changed)
        assert same[days <= days[700]].all()
        assert not same[days > days[700]].any()

    def test_ignores_which_side_is_listed_first(self, name):
        history = varied()
        np.testing.assert_allclose(predict(name, history), 1 - predict(name, swapped(history)))

    @pytest.mark.parametrize("pick", ["low", "high"])
    def test_gives_probabilities_at_the_ends_of_its_range(self, name, pick):
        upsets = duels("a" * 3_000, "b" * 3_000, np.arange(3_000) // 500 % 2, np.arange(3_000) // 50)
        for history in (varied(), upsets):
            predictions = predict(name, history, pick)
            assert ((predictions >= 0) & (predictions <= 1)).all()
