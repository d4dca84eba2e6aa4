import math
from dataclasses import replace

import numpy as np
import pytest

from ladderline.pipeline.history import DAY
from ladderline.pipeline.matchmaking.estimate import estimate, sorting_in_use
from ladderline.pipeline.matchmaking.recent import effective_population, recent_count
from ladderline.pipeline.matchmaking.replay import Replay
from ladderline.schemas.policy import Shortfall
from tests.support.drifting import DriftingLadder, duels_in, matches_of


def fitted(matches):
    return estimate(matches, recent_count(matches, 60)).estimates


@pytest.mark.parametrize(("spread", "sorting"), [(0.7, 0), (0.7, 0.9), (1.5, 0.75)])
def test_the_estimates_are_near_the_truth(spread, sorting):
    ladder = DriftingLadder(1_000, spread, 0.99, elo_k=40 * spread).run(200, sorting)
    found = fitted(ladder.matches())
    assert found.skill_spread == pytest.approx(spread, rel=0.12)
    assert found.drift == pytest.approx(-math.log(0.99), rel=0.3)
    assert found.drift_known
    assert found.sorting == pytest.approx(sorting, abs=0.04)
    assert found.ladder_accuracy == pytest.approx(ladder.true_accuracy(100_000), abs=0.03)
    assert found.population == pytest.approx(1_000)
    assert found.elo_k == pytest.approx(40 * spread)


@pytest.mark.parametrize(
    ("shape", "sorting", "duels"),
    [
        ({"team_size": 2}, 0.5, 1 / 2),
        ({"team_size": 5, "balanced": True}, 0.7, 1 / 5),
        ({"sides": 4}, 0, 9 / 5),
        ({"sides": 20}, 0.7, 57 / 21),
        ({"team_size": 3, "sides": 5}, 0.5, 2 / 3),
    ],
    ids=str,
)
def test_the_estimates_are_near_the_truth_in_any_shape(shape, sorting, duels):
    ladder = DriftingLadder(600, 0.9, 0.995, **shape).run(300, sorting)
    matches = ladder.matches()
    found = fitted(matches)
    assert found.skill_spread == pytest.approx(0.9, rel=0.15)
    assert found.drift == pytest.approx(-math.log(0.995), rel=0.4)
    assert found.sorting == pytest.approx(sorting, abs=0.04)
    reach = 0.02 + 2 * found.standard_errors.accuracy
    assert found.ladder_accuracy == pytest.approx(ladder.true_accuracy(recent_count(matches, 60)), abs=reach)
    assert (found.population, found.duels_a_match) == pytest.approx((600, duels))
    assert found.elo_k == pytest.approx(24, rel=0.1)


def test_listing_a_large_lobby_by_rank_does_not_bias_the_estimates():
    matches = DriftingLadder(400, 0.9, sides=40).run(100).matches()
    order = np.lexsort((matches.rank, np.repeat(np.arange(len(matches)), 40)))
    by_rank = replace(
        matches, **{name: getattr(matches, name)[order] for name in ("player", "rank", "skill")}
    )
    assert fitted(by_rank).skill_spread == pytest.approx(fitted(matches).skill_spread, rel=0.03)


def test_the_accuracy_is_that_of_the_filter_against_true_skill():
    ladder = DriftingLadder(500).run(200, 0.75)
    fit = estimate(ladder.matches(), 50_000)
    believed = fit.replay.trace(fit.estimates.skill_spread, fit.estimates.drift).mean
    true = np.concatenate(ladder.truth)
    assert fit.estimates.accuracy == pytest.approx(np.corrcoef(believed, true)[0, 1], abs=0.03)


def test_standard_errors_are_the_size_of_the_errors():
    errors, claims = [], []
    for seed in range(20):
        ladder = DriftingLadder(100, seed=seed).run(200, 0.5)
        found = fitted(ladder.matches())
        truth = [0.7, -math.log(0.99), ladder.true_accuracy(10_000), 0.5]
        errors.append(
            np.subtract([found.skill_spread, found.drift, found.ladder_accuracy, found.sorting], truth)
        )
        claimed = found.standard_errors
        claims.append([claimed.skill_spread, claimed.drift, claimed.accuracy, claimed.sorting])
    assert np.log2(np.mean(claims, axis=0) / np.std(errors, axis=0, ddof=1)) == pytest.approx([0] * 4, abs=1)


def test_a_tail_too_thin_to_warm_up_on_starts_from_the_ladders_skills():
    ladder = DriftingLadder(4_000).run(150, 0.75)
    found = fitted(ladder.matches().last(40_000))
    assert found.skill_spread == pytest.approx(0.7, rel=0.12)
    assert found.drift == pytest.approx(0.01, rel=0.3)
    assert found.ladder_accuracy == pytest.approx(ladder.true_accuracy(40_000), abs=0.03)


def test_drift_is_not_known_where_there_is_none():
    assert not fitted(DriftingLadder(200, persistence=1).run(100).matches()).drift_known


@pytest.mark.parametrize(("players", "periods", "needed"), [(20, 3, 270), (1_000, 4, 3_000)])
def test_too_few_matches_give_the_number_still_needed(players, periods, needed):
    matches = DriftingLadder(players).run(periods).matches()
    assert estimate(matches, len(matches)).matches_needed == needed


@pytest.mark.parametrize("seed", range(3))
def test_coin_flips_give_no_estimate(seed):
    matches = DriftingLadder(100, spread=0, seed=seed).run(100).matches()
    assert isinstance(estimate(matches, len(matches)), Shortfall)


def test_draws_alone_give_no_estimate():
    matches = DriftingLadder(50).run(100).matches()
    assert isinstance(estimate(replace(matches, rank=np.ones_like(matches.rank)), len(matches)), Shortfall)


def test_the_distance_between_islands_is_not_taken_for_sorting():
    ladder = DriftingLadder(200)
    ladder.rating[:80] = 5
    matches = ladder.run(100, groups=[ladder.everyone[:80], ladder.everyone[80:]]).matches()
    assert fitted(matches).sorting > 0.9
    assert estimate(matches, len(matches), 1 * (ladder.everyone < 80)).estimates.sorting == pytest.approx(
        0, abs=0.04
    )


def test_sorting_is_measured_over_appearances():
    # Appearances 0, 0, 0, 4 have variance 3, and the gaps have a mean square of 8.
    skills = np.array([[[0.0], [0]], [[0], [4]]])
    matches = matches_of("abcd", np.arange(4).reshape(skills.shape), [1, 2, 1, 2], skills, np.zeros(2))
    assert sorting_in_use(matches) == pytest.approx(1 - 8 / 6)


def test_unequal_activity_makes_a_smaller_population():
    assert effective_population(np.array([4, 1, 1, 0])) == pytest.approx(36 / 18)


def test_recent_is_a_count_that_grows_with_the_active_players():
    matches = DriftingLadder(400).run(250).matches()
    assert recent_count(matches, 60) == 40_000
    off_season = matches.played_at.copy()
    off_season[-1] += 100 * DAY
    assert recent_count(replace(matches, played_at=off_season), 60) == 20_000


def test_the_replay_finds_the_k_with_the_least_log_loss():
    matches = DriftingLadder(60).run(200).matches()

    def loss(k):
        rating, total = [0.0] * 60, 0.0
        for row, (a, b, won) in enumerate(duels_in(matches)):
            expected = 1 / (1 + 10 ** ((rating[b] - rating[a]) / 400))
            rating[a], rating[b] = rating[a] + k * (won - expected), rating[b] - k * (won - expected)
            total -= math.log(expected if won else 1 - expected) * (row >= 2_000)
        return total

    best = Replay(matches, 4_000, 60, seeded=False).best_elo_k()
    assert loss(best) < min(loss(0.9 * best), loss(1.1 * best))


def test_results_with_no_upset_put_no_number_on_the_spread():
    matches = DriftingLadder(40, spread=1_000, persistence=1).run(150).matches()
    assert isinstance(estimate(matches, len(matches)), Shortfall)
