"""Ladders that take their pairs from the pairing function, rated by the real engine."""

from itertools import chain, takewhile

import numpy as np
import pytest

from ladderline import pair_players
from ladderline.pipeline.matchmaking.lobbies import Ticket, form_matches
from tests.support.drifting import DriftingLadder, RatedLadder, policy_of

SORT_COST = 0.04


def final_welfare(sorting, players=600, periods=200, seed=0):
    """Mean welfare over the last half. With no `sorting`, the ladder follows its own advice."""
    rated = RatedLadder(DriftingLadder(players, seed=seed))
    policy, welfare = None if sorting is None else policy_of(sorting), []
    for period in range(periods):
        if sorting is None and period in (20, 90):
            policy = rated.policy()
        accuracy = np.corrcoef(rated.skills, rated.world.skill)[0, 1] if period else 0
        achieved = rated.play(pair_players(rated.queue(range(players)), policy, seed=period))
        welfare.append(achieved * accuracy**2 - SORT_COST * (1 / (1 - achieved) - 1))
    return np.mean(welfare[periods // 2 :])


def test_following_the_advice_is_as_good_as_the_best_fixed_sorting():
    grid = {sorting: final_welfare(sorting) for sorting in (0, 0.65, 0.75, 0.98)}
    advised = final_welfare(None)
    assert advised > max(grid[0], grid[0.98]) + 0.2
    assert advised > max(grid.values()) - 0.01


@pytest.mark.parametrize(("team_size", "sides"), [(2, 2), (1, 6)])
def test_a_ladder_whose_lobbies_come_from_form_matches_is_estimated_near_its_truth(team_size, sides):
    world = DriftingLadder(240, 0.9, 0.995, team_size=team_size, sides=sides)
    rated, sortings, accuracies = RatedLadder(world), [], []
    for _ in range(200):
        accuracies.append((rated.skills.copy(), world.skill))
        queues = map(rated.queue, np.split(world.rng.permutation(240), 10))
        tickets = ([Ticket({player: skill}, 600) for player, skill in queue.items()] for queue in queues)
        sortings.append(
            rated.play([lobby.sides for each in tickets for lobby in form_matches(each, team_size, sides)])
        )
    found = rated.policy().estimates
    assert found.skill_spread == pytest.approx(0.9, rel=0.2)
    assert found.sorting == pytest.approx(np.mean(sortings), abs=0.03)
    assert found.ladder_accuracy == pytest.approx(np.corrcoef(np.hstack(accuracies))[0, 1], abs=0.05)


def offsets(bridged, periods=300, seed=0):
    """How far a region that is 200 points stronger is underrated, before and after `periods`."""
    world = DriftingLadder(120, persistence=0.999, seed=seed)
    world.level[:40] = 200 / 173.718
    rated, regions = RatedLadder(world), (range(40), range(40, 120))

    def apart():
        rated.play(
            [pair for region in regions for pair in pair_players(rated.queue(region), None, seed=rated.days)]
        )

    def offset():
        error = 173.718 * (world.skill - rated.skills)
        return error[:40].mean() - error[40:].mean()

    for _ in range(60):
        apart()
    before, policy = offset(), rated.policy()
    for period in range(periods if bridged else 0):
        if period % 100 == 50:
            policy = rated.policy(policy.health)
        # Only the bridges, which come first, cross regions: the other players are paired at home.
        pairs = pair_players(rated.queue(range(120)), policy, seed=period)
        crossing = list(takewhile(lambda pair: int(pair[0][1:]) < 40 <= int(pair[1][1:]), pairs))
        busy = {int(player[1:]) for pair in crossing for player in pair}
        home = (
            pair_players(rated.queue([p for p in r if p not in busy]), None, seed=period) for r in regions
        )
        rated.play([*crossing, *chain.from_iterable(home)])
    for _ in range(0 if bridged else periods):
        apart()
    return before, offset()


def test_bridge_matches_shrink_a_planted_offset():
    before, after = offsets(bridged=True)
    assert before == pytest.approx(200, abs=60)
    assert abs(after) < 0.7 * before
    assert offsets(bridged=False)[1] > 0.8 * before
