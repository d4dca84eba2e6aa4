"""Planted truths in a game of five a side, with heroes and roles."""

import asyncio

import numpy as np
import pytest
from scipy.special import logit

from ladderline.pipeline.history import DAY, History
from ladderline.pipeline.ladder.matches.play import play
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.rating.units import POINTS
from ladderline.pipeline.views import learnt, odds, players
from ladderline.pipeline.views.entrants import entrants
from ladderline.pipeline.views.source import MemorySource
from ladderline.schemas.errors import InputError
from ladderline.schemas.model import ModelSettings
from tests.support.duels import START, duels, random_pairs, rated, win
from tests.support.shapes import game, played
from tests.support.solving import ideal_fit

COUNT, ROLES = 12_000, ["top", "jungle", "mid", "carry", "support"]
A, B, SIGNS = "0,1,2,3,4", "5,6,7,8,9", np.repeat([1, -1], 5)


@pytest.fixture(scope="module")
def planted():
    """h0 is worth 0.45 to a side, as is h1 until halfway, then −0.45. Player 0 is 1.5 worse as support."""
    random = np.random.default_rng(3)
    who, heroes = (np.argsort(random.random((COUNT, pool)))[:, :10] for pool in (40, 100))
    role, late = np.tile(np.arange(10) % 5, (COUNT, 1)), np.arange(COUNT)[:, None] >= COUNT // 2
    strength = random.normal(0, 0.5, 40)[who] + (heroes == 0) + (heroes == 1) * np.where(late, -1, 1)
    edge = (strength - 1.5 * ((who == 0) & (role == 4))) @ SIGNS / 5**0.5
    return who, heroes, role, edge, win(random, edge)


@pytest.fixture(scope="module")
def history(planted):
    who, heroes, role, _, won = planted
    return History.of_columns(
        list(map(str, range(COUNT))),
        START + np.arange(COUNT) * DAY // 50,
        [10] * COUNT,
        list(map(str, who.ravel())),
        np.tile(np.repeat([0, 1], 5), COUNT).tolist(),
        rank=np.c_[2 - won, 1 + won].astype(int).repeat(5).tolist(),
        race=[f"h{hero}" for hero in heroes.ravel()],
        role=[ROLES[at] for at in role.ravel()],
    )


def after(history, **chosen):
    ladder = Ladder.new("test", ModelSettings(**chosen))
    return ladder, play(ladder, history).steps


@pytest.fixture(scope="module")
def source(history):
    return MemorySource(after(history)[0])


def heroes_of(ladder):
    return {row.hero: row for row in asyncio.run(learnt.balance(MemorySource(ladder))).heroes}


@pytest.mark.parametrize("learner", ["filter", "rmsprop"])
def test_a_strong_hero_is_found_and_so_is_one_that_is_weakened(planted, history, learner):
    """The bound is twice the standard error of a fit that is told all else, and the day of the change."""
    _, picks, _, edge, won = planted
    ladder, _ = after(history[: COUNT // 2], context_learner=learner)
    assert heroes_of(ladder)["h1"].low > 50
    play(ladder, history[COUNT // 2 :])
    heroes = heroes_of(ladder)
    for hero, worth, since in ((0, 5**-0.5, 0), (1, -(5**-0.5), COUNT // 2)):
        signs = (picks[since:] == hero) @ SIGNS
        _, error = ideal_fit(won[since:], edge[since:] - worth * signs, signs)
        assert heroes[f"h{hero}"].points == pytest.approx(worth * POINTS, abs=2 * error * POINTS)
    assert sum(row.low > 50 or row.high < 50 for row in heroes.values()) < 10
    assert [row.pick_percent for row in heroes.values()] == pytest.approx([10] * 100, abs=1.5)


def test_heroes_can_be_sorted(source):
    strongest = asyncio.run(learnt.balance(source, None, "strongest")).heroes
    assert strongest[0].hero == "h0"
    assert (np.diff([row.points for row in strongest]) <= 0).all()


def test_a_players_own_races_do_no_harm_among_a_hundred_heroes(history):
    with_own, without = (after(history[:3_000], own_race_variance=it)[1] for it in (0.5, 0))
    assert with_own["expected"].tolist() == without["expected"].tolist()


def test_a_player_who_is_worse_in_one_role_is_found_and_is_queued_so(source):
    edges = {edge.label: edge.points for edge in asyncio.run(players.profile(source, "0")).in_role}
    assert sum(edges.values()) == pytest.approx(0, abs=1e-6)
    assert edges["support"] - (sum(edges.values()) - edges["support"]) / 4 == pytest.approx(
        -1.5 * POINTS, rel=0.35
    )
    skills = asyncio.run(entrants(source, ["0"], ["Support", "mid", "coach"]))["0"].skill
    assert skills["Support"] - skills["coach"] == pytest.approx(edges["support"])
    assert skills["coach"] == asyncio.run(entrants(source, ["0"]))["0"].skill


def test_roles_change_nothing_while_each_player_keeps_to_one():
    def sides(n):
        return [[{"id": f"{team}{role}", "role": role} for role in ROLES] for team in (n % 3, 3 + n % 4)]

    with_roles, without = (
        played([game(n, *sides(n)) for n in range(30)], role_variance=it)[1] for it in (0.1, 0)
    )
    assert with_roles["expected"].tolist() == without["expected"].tolist()


def test_a_prediction_names_the_parts_of_heroes_and_roles(source):
    def parts(**conditions):
        found = asyncio.run(odds.predict(source, A, B, odds.Conditions(**conditions)))
        assert sum(part.log_odds for part in found.parts) == pytest.approx(logit(found.probability))
        return {part.factor: part.points for part in found.parts}

    assert parts()["heroes"] == parts()["roles"] == 0
    assert parts(race_a="h0,h2,h3,h4,h5", race_b="h1, h2, h3, h4, h5")["heroes"] > 70
    assert parts(role_a=",".join(ROLES[::-1]))["roles"] < -40
    with pytest.raises(InputError, match="names 2, for a side of 5"):
        parts(role_a="top,mid")


def test_a_match_keeps_the_heroes_part_of_its_context(history):
    ladder, steps = after(history[:500], role_variance=0)
    assert steps["by_heroes"].any()
    assert ladder.state.appearances.rows["by_heroes"] == pytest.approx(steps["offset"], abs=1e-6)


def test_a_hero_on_both_sides_learns_nothing():
    sides = [[{"id": f"{side}{hero}", "race": hero} for hero in ("same", side)] for side in "ab"]
    weights = played([game("m", *sides)])[0].state.ladder_weights.rows[-3:]
    assert (weights["value"][0], weights["variance"][0]) == (0, 0.04)
    assert weights["value"][1] == -weights["value"][2] > 0


@pytest.mark.parametrize(("races", "listed"), [(3, 0), (30, 30)])
def test_duels_have_heroes_only_where_there_are_many_races(races, listed):
    random, count = np.random.default_rng(0), 6_000
    (a, b), (race_a, race_b) = random_pairs(random, 200, count), random.integers(races, size=(2, count))
    won = win(random, 0.6 * (race_a == 0) - 0.6 * (race_b == 0))
    heroes = heroes_of(rated(duels(a, b, won, np.arange(count) / 50, race_a=race_a, race_b=race_b))[0])
    assert len(heroes) == listed
    assert not heroes or max(heroes, key=lambda hero: heroes[hero].points) == "0"


def test_a_duel_with_a_race_missing_makes_no_hero_among_few_races():
    ladder, _ = played([game("m", [{"id": "a", "race": "left"}], ["b"])])
    assert not heroes_of(ladder)
