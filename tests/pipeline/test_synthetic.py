import numpy as np
import pytest

from ladderline.pipeline.history import DAY
from ladderline.pipeline.synthetic import MAPS, RACES, SKILL_SPREAD, generate

END = 20_000 * DAY + 5


@pytest.fixture(scope="module")
def ladder():
    return generate(players=2_000, matches=100_000, days=60, seed=3, end=END)


def sides(ladder):
    number = {player: at for at, player in enumerate(ladder.players)}
    return (
        np.array([number[p] for p in side]) for side in (ladder.history.player_a, ladder.history.player_b)
    )


def test_a_seed_fixes_the_history():
    one, same, other = (generate(players=9, matches=50, days=9, seed=s, end=END).history for s in (1, 1, 2))
    assert list(one.events("x")) == list(same.events("x"))
    assert one.player_a != other.player_a


@pytest.mark.parametrize(
    ("players", "matches", "days"), [(2, 1, 1), (2, 500, 900), (3, 3, 9), (5_000, 5_000, 2)]
)
def test_any_size_is_a_valid_history_in_which_everyone_plays(players, matches, days):
    history = generate(players=players, matches=matches, days=days, seed=1, end=END).history
    assert len(set(history.match_id)) == matches
    assert all(map(str.__ne__, history.player_a, history.player_b))
    assert len({*history.player_a, *history.player_b}) == players
    assert (np.diff(history.played_at) >= 0).all()
    assert END - (days + 1) * DAY < history.played_at[0] <= history.played_at[-1] < END


def test_results_follow_the_true_chances(ladder):
    for rows in np.array_split(np.argsort(ladder.win_chance), 10):
        # Four standard errors of a mean of 10,000 coin flips.
        assert ladder.history.result[rows].mean() == pytest.approx(ladder.win_chance[rows].mean(), abs=0.02)


def test_the_last_days_chances_are_the_skills_and_the_planted_imbalance(ladder):
    a, b = sides(ladder)
    history = ladder.history
    for row in range(len(history) - 200, len(history)):
        context = (
            MAPS.index(history.map[row]),
            RACES.index(history.race_a[row]),
            RACES.index(history.race_b[row]),
        )
        p = 1 / (1 + np.exp(ladder.skill[b[row]] - ladder.skill[a[row]] - ladder.imbalance[context]))
        expected = p if history.format[row] == "bo1" else p * p + 2 * p * p * (1 - p)
        assert ladder.win_chance[row] == pytest.approx(expected)


def test_activity_is_unequal_and_opponents_are_somewhat_alike(ladder):
    a, b = sides(ladder)
    played = np.bincount(np.r_[a, b])
    assert played.max() > 5 * np.median(played)
    assert 0.3 < np.corrcoef(ladder.skill[a], ladder.skill[b])[0, 1] < 0.8
    assert ladder.skill.std() == pytest.approx(SKILL_SPREAD, rel=0.06)
