import math

import numpy as np
import pytest

from ladderline.pipeline.evaluation import glicko2, trueskill
from ladderline.pipeline.evaluation.backtest import BASELINES
from ladderline.pipeline.evaluation.elo import predict_elo
from ladderline.pipeline.evaluation.schedule import Schedule
from ladderline.pipeline.rating.units import POINTS
from tests.support.duels import duels, swapped, varied, with_results


def test_elo_follows_its_formula_and_predicts_a_day_from_the_days_before():
    predictions = predict_elo(Schedule.of(duels("aaa", "bbb", 1, [0, 0.5, 1])), k=32)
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
        glicko2.predict_glicko2(Schedule.of(duels("aa", "bb", 1, [0, day])), 350, 0.06, 0.5)[1]
        for day in (1, 101)
    )
    # One win between newcomers gives 1662.31 ± 290.32 against 1337.69.
    for found, idle in ((soon, 0), (late, 100)):
        variance = 2 * ((290.32 / POINTS) ** 2 + idle * 0.06**2)
        log_odds = 324.62 / POINTS / math.sqrt(1 + 3 * variance / math.pi**2)
        assert found == pytest.approx(1 / (1 + math.exp(-log_odds)), abs=1e-4)


# From `rate_1vs1` in the trueskill package, 0.4.5, with its default settings: μ and σ of each player.
@pytest.mark.parametrize(
    ("before", "drawn", "after"),
    [
        ([25, 25 / 3, 25, 25 / 3], False, [29.395832, 7.171476, 20.604168, 7.171476]),
        ([25, 25 / 3, 25, 25 / 3], True, [25.0, 6.457516, 25.0, 6.457516]),
        ([30, 4, 22, 6], False, [30.646976, 3.836873, 20.544656, 5.431666]),
        ([30, 4, 22, 6], True, [28.526726, 3.61374, 25.314067, 4.592466]),
        ([10, 2, 45, 3], False, [13.105011, 1.918592, 38.020451, 2.712933]),
        ([10, 2, 45, 3], True, [12.926865, 1.916199, 38.420894, 2.704372]),
    ],
)
def test_trueskill_agrees_with_the_trueskill_package(before, drawn, after):
    players = np.array([(before[0], before[1] ** 2), (before[2], before[3] ** 2)], trueskill.PLAYER)
    trueskill.rate_game(players[0], players[1], 0.5 if drawn else 1.0, trueskill.draw_margin(0.1), 25 / 300)
    assert [x for mean, variance in players for x in (mean, variance**0.5)] == pytest.approx(after, abs=1e-5)


@pytest.mark.parametrize("name", BASELINES)
class TestEveryBaseline:
    def predict(self, name, history, pick="start"):
        model, knobs = BASELINES[name]
        return model(Schedule.of(history), **{key: float(getattr(knob, pick)) for key, knob in knobs.items()})

    def test_sees_no_result_of_the_day_it_predicts_or_later(self, name):
        history = varied(days=30)
        days = Schedule.of(history).games["day"]
        changed = with_results(history, np.where(days >= days[700], 0.5, history.result))
        same = self.predict(name, history) == self.predict(name, changed)
        assert same[days <= days[700]].all()
        assert not same[days > days[700]].any()

    def test_ignores_which_side_is_listed_first(self, name):
        history = varied()
        np.testing.assert_allclose(self.predict(name, history), 1 - self.predict(name, swapped(history)))

    @pytest.mark.parametrize("pick", ["low", "high"])
    def test_gives_probabilities_at_the_ends_of_its_range(self, name, pick):
        upsets = duels("a" * 3_000, "b" * 3_000, np.arange(3_000) // 500 % 2, np.arange(3_000) // 50)
        for history in (varied(), upsets):
            predictions = self.predict(name, history, pick)
            assert ((predictions >= 0) & (predictions <= 1)).all()
