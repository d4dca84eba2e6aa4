import numpy as np
import pytest

from pipeline.insight.metrics import measure
from pipeline.synthetic import generate
from tests.support.duels import START, duels, rated, win


def flagged(history, flag):
    ladder, _ = rated(history)
    return {ladder.roster.ids[row] for row in np.flatnonzero(getattr(measure(ladder.state), flag))}


def test_planted_farmers_and_smurfs_are_flagged_and_under_one_percent_of_honest_players():
    random = np.random.default_rng(0)
    honest = generate(players=1_000, matches=50_000, days=200, seed=0, end=START)
    a, b, result = honest.history.player_a, honest.history.player_b, honest.history.result.tolist()
    days = ((honest.history.played_at - START) / 86_400e6).tolist()
    smurfs = [f"smurf{number}" for number in range(20)]
    for smurf in smurfs:  # as strong as the ladder's very best
        opponents = random.integers(1_000, size=45)
        a, b = a + [smurf] * 45, b + [honest.players[opponent] for opponent in opponents]
        result += win(random, 3.0 - honest.skill[opponents]).tolist()
    a, b = a + ["farmer"] * 40, b + ["victim1", "victim2"] * 18 + honest.players[:4]
    result += [1] * 40
    history = duels(a, b, result, days + [0] * (len(a) - len(days)))

    as_farming, as_smurf = flagged(history, "farming"), flagged(history, "smurf")
    assert "farmer" in as_farming
    assert len(as_smurf.intersection(smurfs)) >= 14
    assert len((as_farming | as_smurf).intersection(honest.players)) < 10


@pytest.mark.parametrize(
    ("opponents", "farming"), [("x" * 20, True), ("x" * 19, False), ("xy" * 10, True), ("xyz" * 7, False)]
)
def test_farming_is_twenty_matches_against_fewer_than_three(opponents, farming):
    history = duels([*"a" * len(opponents), *range(10)], [*opponents, *range(10, 20)], 1)
    assert ("a" in flagged(history, "farming")) == farming


def test_a_club_too_small_for_variety_is_not_farming():
    assert flagged(duels("abc" * 20, "bca" * 20, 1), "farming") == set()
    assert flagged(duels("a" * 40, "b" * 40, 1), "farming") == set()


@pytest.mark.parametrize(("wins", "smurf"), [(5, False), (6, True), (49, True), (50, False)])
def test_a_run_of_wins_at_even_odds_is_a_smurf_until_the_fiftieth_match(wins, smurf):
    ladder, _ = rated(duels("a" * wins, range(wins), 1))
    ladder.state.appearances.rows["expected"] = 0.5  # n wins are then √n standard errors
    assert measure(ladder.state).smurf[0] == smurf
