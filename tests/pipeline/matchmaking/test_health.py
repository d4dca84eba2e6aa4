from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from scipy.special import expit

from ladderline.pipeline.matchmaking.health import check_health, estimate_offset, propose_bridges
from ladderline.pipeline.matchmaking.recent import recent_count
from tests.support.drifting import DriftingLadder, duels_in, matches_of


def checked(ladder, earlier=None):
    matches = ladder.matches()
    return check_health(matches, recent_count(matches, 60), earlier)


def offset_of(lead, won):
    """From duels between a group of one and an outsider."""
    seated, skill = np.tile([[0], [1]], (len(lead), 1, 1)), np.column_stack([lead, 0 * lead])
    matches = matches_of("ab", seated, np.column_stack([2 - won, 1 + won]), skill, np.zeros(len(lead)))
    return estimate_offset(matches, np.array([True, False]))


def split(island=60, *, level=0.0, rating=0.0, sorting=0.5, crossings=0, seed=0):
    """The first `island` of 300 players meet the others only `crossings` times."""
    ladder = DriftingLadder(300, persistence=0.999, seed=seed)
    ladder.level[:island], ladder.rating[:island] = level, rating
    groups = [ladder.everyone[:island], ladder.everyone[island:]]
    ladder.run(120, sorting, groups)
    if crossings:
        ladder.play(np.stack([group[:crossings] for group in groups], 1))
    return ladder


def test_a_hundred_healthy_ladders_raise_no_alarm():
    for seed in range(100):
        rng = np.random.default_rng(seed)
        players = rng.choice([30, 100, 400])
        turnout = 0.05 + 0.95 * rng.random(players) ** 2 if seed % 2 else 1
        ladder = DriftingLadder(players, rng.choice([0.7, 1.5]), rng.choice([0.99, 0.999]), seed=seed)
        health = checked(ladder.run(80, rng.choice([0, 0.5, 0.8, 0.97]), turnout=turnout))
        assert (health.shortfall, health.islands, health.mainland) == (None, [], None), seed


@pytest.mark.parametrize("crossings", [0, 10])
@pytest.mark.parametrize("sorting", [0, 0.9])
@pytest.mark.parametrize("planted", [{}, {"level": 5, "rating": 4}], ids=["regional", "by rating"])
def test_a_planted_split_is_found(planted, sorting, crossings):
    ladder = split(**planted, sorting=sorting, crossings=crossings)
    (island,) = checked(ladder).islands
    assert set(island.players) == set(ladder.ids[:60])
    assert island.crossing_matches == crossings
    assert (island.last_crossing is None) == (crossings == 0)
    matches = ladder.matches()
    graph = nx.MultiGraph([(a, b) for a, b, _ in duels_in(matches)])
    assert island.conductance == pytest.approx(nx.conductance(graph, range(60)))


SHAPES = [{"team_size": 5, "balanced": True}, {"sides": 10}, {"team_size": 2, "sides": 5}]


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_an_island_and_its_offset_are_found_in_any_shape(shape):
    assert checked(DriftingLadder(300, **shape).run(100, 0.9)).islands == []
    ladder = DriftingLadder(300, persistence=1, **shape)
    ladder.level[:60] = 1
    ladder.run(150, 0.5, [ladder.everyone[:60], ladder.everyone[60:]]).play([np.arange(57, 67)])
    first = checked(ladder)
    (island,) = first.islands
    assert (set(island.players), island.crossing_matches) == (set(ladder.ids[:60]), 1)
    assert 3 * 0.5 / 9_003 < island.conductance <= 3 / 9_003  # three appearances, mostly against outsiders

    ladder.elo_k, ladder.balanced = 0, False
    (mending,) = checked(ladder.run(25), first).mending
    error = 173.718 * (ladder.skill - ladder.rating)
    assert mending.offset.points == pytest.approx(error[:60].mean() - error[60:].mean(), abs=50)


def test_a_bot_that_meets_everyone_hides_no_island_and_is_no_bridge():
    ladder = split()
    for player in range(240):
        ladder.play([[player % 120, 299]])
    matches = ladder.matches()
    assert check_health(matches, len(matches)).islands == []
    health = check_health(replace(matches, bots=np.array([299])), len(matches))
    assert ([island.size for island in health.islands], health.mainland.size) == ([60], 239)


def test_every_region_but_the_largest_is_an_island():
    ladder = DriftingLadder(300)
    regions = np.split(ladder.everyone, [30, 80, 160])
    ladder.run(100, 0.5, regions).play(np.array([[0, 200], [40, 201], [90, 202], [1, 41]]))
    assert [island.size for island in checked(ladder).islands] == [80, 50, 30]


def test_a_few_friends_are_not_an_island():
    assert checked(split(8)).islands == []


def test_a_group_that_has_hardly_played_is_not_an_island():
    ladder = DriftingLadder(300)
    ladder.run(100, groups=[ladder.everyone[40:]]).run(19, groups=[ladder.everyone[:40]])
    assert checked(ladder).islands == []
    assert len(checked(ladder.run(1, groups=[ladder.everyone[:40]])).islands) == 1


def test_a_sparse_graph_is_not_judged():
    assert checked(DriftingLadder(300).run(6)).shortfall.matches_needed == 600


def test_a_gap_between_groups_is_described():
    ladder = split(level=7, rating=7)
    gap = checked(ladder).gaps[0]
    assert (gap.players_below, gap.players_above) == (240, 60)
    assert gap.low == pytest.approx(1500 + 173.718 * ladder.rating[60:].max(), abs=25)


def test_bridges_join_equal_percentiles():
    bridges = propose_bridges(["a", "b"], ["s", "t", "u", "v", "w", "x", "y", "z"], 5)
    assert [(bridge.players, bridge.percentile) for bridge in bridges] == [(["b", "y"], 75), (["a", "u"], 25)]


@pytest.mark.parametrize(("matches", "error"), [(100, 41), (200, 30), (400, 20), (800, 15)])
def test_the_offsets_error_falls_with_the_bridges_played(matches, error):
    rng, found = np.random.default_rng(0), []
    for _ in range(200):
        lead = rng.normal(0, 0.2, matches)
        won = rng.random(matches) < expit(lead + 150 / 173.718 + rng.normal(0, 0.4, matches))
        found.append(offset_of(lead, won))
    assert np.sqrt(np.mean([(offset.points - 150) ** 2 for offset in found])) == pytest.approx(error, rel=0.2)
    assert np.mean([offset.standard_error for offset in found]) == pytest.approx(error, rel=0.2)


def test_an_offset_needs_matches_and_survives_a_clean_sweep():
    assert offset_of(np.zeros(5), np.ones(5)) is None
    assert 400 < offset_of(np.zeros(30), np.ones(30)).points < 2_000


def test_an_island_is_followed_until_its_offset_has_closed():
    ladder = split(level=1.5)
    first = checked(ladder)
    for _ in range(3):
        ladder.play(np.stack([ladder.everyone[:60], ladder.everyone[60:120]], 1))
    second = checked(ladder, first)
    assert second.islands == []
    assert second.mending[0].offset.points == pytest.approx(1.5 * 173.718, abs=90)
    assert checked(ladder.run(300), second).mending == []
