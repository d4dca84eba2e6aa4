import subprocess
import sys

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from ladderline import Policy, pair_players, read_policy
from ladderline.schemas.policy import Health, Island, Mainland
from tests.support.drifting import policy_of

ISLAND = Island(
    size=20,
    players=[f"i{n}" for n in range(20)],
    conductance=0,
    crossing_matches=0,
    last_crossing=None,
    mean_skill=2_500,
    spread=50,
    offset=None,
    bridges=[],
)
MAINLAND = Mainland(size=200, mean_skill=1_500, spread=100)
SPLIT = replace(policy_of(0.8), health=Health(islands=[ISLAND], mainland=MAINLAND, bridge_share=0.1))
QUEUE = {f"i{n}": 2_400 + 10 * n for n in range(20)} | {f"m{n}": 1_300 + 2 * n for n in range(200)}


def achieved(policy, size, rounds):
    rng, gaps = np.random.default_rng(0), []
    for seed in range(rounds):
        queue = dict(zip(map(str, range(size)), rng.normal(1_500, 200, size), strict=True))
        gaps += [queue[a] - queue[b] for a, b in pair_players(queue, policy, seed=seed)]
    return 1 - np.mean(np.square(gaps)) / (2 * 200**2)


@pytest.mark.parametrize(("size", "rounds"), [(16, 300), (100, 50), (5_000, 1)])
@pytest.mark.parametrize("sorting", [0, 0.4, 0.8])
def test_the_pairs_have_the_advised_sorting(sorting, size, rounds):
    assert achieved(policy_of(sorting), size, rounds) == pytest.approx(sorting, abs=0.04)


@pytest.mark.parametrize("policy", [None, Policy(ladder="new", sort_cost=0.04)])
def test_with_no_advice_the_pairs_are_random(policy):
    assert achieved(policy, 5_000, 1) == pytest.approx(0, abs=0.05)


@given(st.dictionaries(st.sampled_from(list(QUEUE)[:40]), st.floats(-5_000, 5_000)), st.integers(0, 99))
def test_everyone_but_an_odd_last_arrival_is_paired_once(queue, seed):
    policy = replace(SPLIT, health=replace(SPLIT.health, bridge_share=0.5))
    pairs = pair_players(queue, policy, seed=seed)
    assert sorted(player for pair in pairs for player in pair) == sorted(list(queue)[: len(queue) // 2 * 2])
    assert pair_players(queue, policy, seed=seed) == pairs


def bridges_of(policy):
    pairs = [pair for seed in range(100) for pair in pair_players(QUEUE, policy, seed=seed)]
    return [(a, b) for a, b in pairs if a[0] == "i" and b[0] == "m" and QUEUE[b] == 2 * QUEUE[a] - 3_500]


def test_a_share_of_an_island_meets_its_equals_in_standing():
    assert len(bridges_of(SPLIT)) == pytest.approx(100 * 20 * 0.1, rel=0.2)
    assert len(bridges_of(policy_of(0.8))) < 5


def test_with_lists_cut_short_only_listed_players_are_bridged_to():
    listed = [f"m{n}" for n in range(0, 200, 20)]
    health = replace(SPLIT.health, mainland=replace(MAINLAND, players=listed), bridge_share=1.0)
    pairs = pair_players(QUEUE, replace(SPLIT, health=health), seed=0)
    assert {b for a, b in pairs[:10] if a[0] == "i"} == set(listed)


def test_a_skill_that_is_not_a_number_is_refused_by_name():
    with pytest.raises(ValueError, match="'b' is not a finite number"):
        pair_players({"a": 1_500, "b": float("nan")}, None)


def test_a_message_is_read_back_and_anything_else_refused():
    assert read_policy(msgspec.json.encode(SPLIT)) == SPLIT
    with pytest.raises(ValueError, match="not a policy"):
        read_policy("[]")


def test_a_matchmaker_loads_no_compiler_and_the_command_line_no_numpy():
    code = (
        "import sys, ladderline; assert 'numpy' not in sys.modules;"
        "ladderline.pair_players; assert not {'numba', 'scipy'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
