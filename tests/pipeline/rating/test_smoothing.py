import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_expit

from ladderline.pipeline.ladder.offline import rate_history
from ladderline.pipeline.rating import layouts, leagues, smoothing
from ladderline.schemas.events import SeededPlayer
from ladderline.schemas.model import ModelSettings
from tests.support.duels import duels, random_pairs, rated, varied, win
from tests.support.shapes import game, played
from tests.support.solving import gaps_of, ideal_fit


@pytest.mark.parametrize("size", [1, 3])
def test_with_no_drift_smoothing_agrees_with_a_bradley_terry_fit_whose_prior_is_each_players_company(size):
    """Players join one by one, each likely to be better than the last, so that company matters."""
    random, count = np.random.default_rng(0), 1_500
    who = np.argsort(random.random((count, 20)))[:, : 2 * size] + np.arange(count)[:, None] * 41 // count
    truth, f = random.normal(np.arange(60) / 40, 0.4), np.repeat([1, -1], size) / size**0.5
    who = np.where(win(random, truth[who] @ f)[:, None], who, who[:, ::-1])  # the winners first

    filtered, variances = np.zeros(60), np.full(60, smoothing.FIRST_VARIANCE)
    for lineup in who:
        own = variances[lineup]
        certainty = (1 + np.pi * own @ f**2 / 8) ** -0.5
        chance = np.exp(log_expit(certainty * (filtered[lineup] @ f)))
        information = certainty**2 * chance * (1 - chance)
        damping = 1 + information * own @ f**2
        filtered[lineup] += own * f * certainty * (1 - chance) / damping
        variances[lineup] *= 1 - own * f**2 * information / damping

    early = [who[(who == n).any(axis=1)][: leagues.EARLY_MATCHES] for n in range(60)]
    company = [rows[rows != n] for n, rows in enumerate(early)]
    company = np.array([np.bincount(others, minlength=60) / len(others) for others in company])
    met = np.minimum(np.count_nonzero(company, axis=1), 18)

    def loss(z):
        leads = z - met / (met + 2) * (company @ z)
        return leads @ leads / (2 * leagues.COMPANY_VARIANCE) - log_expit(z[who] @ f).sum()

    fit = minimize(loss, np.zeros(60)).x
    ladder, _ = played([game(n, *sides) for n, sides in enumerate(who.reshape(count, 2, size).tolist())])
    smoothed = filtered + gaps_of(ladder)[[ladder.roster.rows[str(n)] for n in range(60)]]
    assert np.std(smoothed - fit) < 0.1 * np.std(filtered - fit)


@pytest.mark.parametrize("planted", [0, 1.5])
def test_two_leagues_that_seldom_meet_are_set_as_far_apart_as_their_meetings_say(planted):
    """The second is weaker by 1.5, or 260 points, or not at all. Only its best eight ever play abroad."""
    random, count = np.random.default_rng(0), 12_000
    at_home = np.tile(np.linspace(0.8, -0.8, 40), 2)
    a, b = (side + 40 * (np.arange(count) % 2) for side in random_pairs(random, 40, count))
    abroad = random.random(count) < 0.02
    a[abroad], b[abroad] = random.integers(8, size=(2, abroad.sum())) + np.array([[0], [40]])
    won = win(random, at_home[a] - at_home[b] + planted * abroad)
    ladder = rate_history(duels(a, b, won, np.arange(count) / 30), "test", ModelSettings())

    # The ideal is told every skill at home, and fits the one number that is left.
    ideal, error = ideal_fit(won[abroad], (at_home[a] - at_home[b])[abroad], np.ones(abroad.sum()))
    players, first = ladder.state.players.rows, np.where(np.array(ladder.roster.ids, int) < 40, 1, -1) / 40
    assert first @ (players["skill"] + players["gap"]) == pytest.approx(ideal, abs=error)
    assert first @ players["rating"] == pytest.approx(ideal, abs=2 * error)


def test_one_upset_does_not_carry_off_two_friends_who_otherwise_only_meet_each_other():
    """Each one's prior holds their shared level by (1 − ⅓)²/0.15, which is 3. A result pulls by under 1."""
    random = np.random.default_rng(0)
    a, b = random_pairs(random, 20, 600)
    ladder, _ = rated(
        duels([*a, *["x"] * 41], [*b, *["y"] * 40, 19], [*win(random, (a - b) / 5), *[1, 0] * 20, 1])
    )
    assert 0 < gaps_of(ladder)[ladder.roster.rows["y"]] < 1 / 6


def test_smoothing_moves_no_skill():
    on, off = (rate_history(varied(), "test", ModelSettings(smoothing=it)).state for it in (True, False))
    assert on.players.rows["skill"].tobytes() == off.players.rows["skill"].tobytes()
    assert on.players.rows["gap"].any()
    assert not off.players.rows["gap"].any()


def test_a_ladder_of_under_200_counted_matches_has_no_gaps():
    ladder, _ = rated(varied(matches=200))
    assert gaps_of(ladder).any()
    ladder.state.matches.rows["status"][5] = layouts.VOID
    assert not gaps_of(ladder).any()


def test_gaps_are_finite_between_the_wildest_seeds():
    seeds = [SeededPlayer("low", -20_000), SeededPlayer("high", 20_000, deviation=0.01)]
    history = duels(["low"] * 300, ["high"] * 300, 1, 9 * np.arange(300))
    assert np.isfinite(gaps_of(rate_history(history, "test", ModelSettings(), seeds))).all()


@pytest.mark.parametrize(("matches", "most"), [(10_000, 26), (300_000, 15), (10**8, 3)])
def test_all_of_a_historys_smoothings_cost_a_fixed_multiple_of_the_last(matches, most):
    smoothed = cost = 0
    for count in np.geomspace(1, matches, 20_000).astype(int).tolist():
        if smoothing.is_due(count, 2 * count, smoothed):
            smoothed, cost = count, cost + count
    assert smoothed >= matches / 2
    assert cost <= most * matches
