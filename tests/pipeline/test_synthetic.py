import numpy as np
import pytest

from ladderline.pipeline.history import DAY
from ladderline.pipeline.synthetic import MAPS, PARTY_EDGE, RACES, SKILL_SPREAD, generate
from tests.support.duels import columns_of

END = 20_000 * DAY + 5


@pytest.fixture(scope="module")
def ladder():
    return generate(players=2_000, matches=100_000, days=60, seed=3, end=END)


def sides(ladder):
    number = {player: at for at, player in enumerate(ladder.players)}
    return (
        np.array([number[p] for p in ladder.history.participants.player]).reshape(len(ladder.history), -1).T
    )


def test_a_seed_fixes_the_history():
    one, same, other = (generate(players=9, matches=50, days=9, seed=s, end=END).history for s in (1, 1, 2))
    assert list(one.events("x")) == list(same.events("x"))
    assert one.participants.player != other.participants.player


@pytest.mark.parametrize(
    ("players", "matches", "days", "team_size", "count"),
    [
        *((2, 1, 1, 1, 2), (2, 500, 900, 1, 2), (3, 3, 9, 1, 2), (5_000, 5_000, 2, 1, 2)),
        *((10, 1, 1, 5, 2), (11, 90, 400, 5, 2), (300, 200, 9, 3, 4), (250, 3, 2, 1, 250)),
    ],
)
def test_any_size_is_a_valid_history_in_which_everyone_plays(players, matches, days, team_size, count):
    history = generate(
        players=players, matches=matches, days=days, seed=1, end=END, team_size=team_size, sides=count
    ).history
    assert len(set(history.match_id)) == matches
    assert (history.sides == count).all()
    listed = history.participants.player
    assert len(set(zip(history.match_of, listed, strict=True))) == matches * team_size * count
    assert len(set(listed)) == players
    assert (np.diff(history.played_at) >= 0).all()
    assert END - (days + 1) * DAY < history.played_at[0] <= history.played_at[-1] < END


def test_results_follow_the_true_chances(ladder):
    for rows in np.array_split(np.argsort(ladder.win_chance), 10):
        # Four standard errors of a mean of 10,000 coin flips.
        assert ladder.history.result[rows].mean() == pytest.approx(ladder.win_chance[rows].mean(), abs=0.02)


def test_the_last_days_chances_are_the_skills_and_the_planted_imbalance(ladder):
    a, b = sides(ladder)
    history, columns = ladder.history, columns_of(ladder.history)
    for row in range(len(history) - 200, len(history)):
        context = (
            MAPS.index(history.map[row]),
            RACES.index(columns["race_a"][row]),
            RACES.index(columns["race_b"][row]),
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


@pytest.mark.parametrize(("team_size", "count"), [(5, 2), (1, 8), (2, 3)])
def test_lobbies_finish_as_their_skills_and_parties_say(team_size, count):
    made = generate(players=600, matches=10_000, days=1, seed=2, end=END, team_size=team_size, sides=count)
    each, shape = made.history.participants, (-1, count, team_size)
    skills, party = made.skill[sides(made).T].reshape(shape), np.reshape(each.party, shape)
    strength = np.sqrt(team_size) * skills.mean(2) + PARTY_EDGE * (party != "").mean(2)
    assert made.win_chance == pytest.approx(1 / (1 + np.exp(strength[:, -1] - strength[:, 0])))
    for rows in np.array_split(np.argsort(made.win_chance), 4):
        # Four standard errors of a mean of 2,500 coin flips.
        assert made.history.result[rows].mean() == pytest.approx(made.win_chance[rows].mean(), abs=0.04)
    assert (party != "").any() == (team_size > 1)
    assert ((party[..., None] == party[..., None, :]).sum(3)[party != ""] >= 2).all()
    rank, score = each.rank.reshape(shape)[..., 0], each.score.reshape(shape)[..., 0]
    assert (np.argsort(rank) == np.argsort(-score)).all()
    assert np.corrcoef(each.stats.value[::2], skills.ravel())[0, 1] > 0.1  # kills; noise would be 0.005
