from copy import deepcopy
from dataclasses import replace

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

from ladderline.pipeline.history import to_datetime
from ladderline.pipeline.ladder.commands.apply import apply_command
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.ladder.matches import play
from ladderline.pipeline.ladder.solves import PLAYERS_A_PART, apply_solve, plan_solve
from ladderline.pipeline.ladder.standings import scores_of, standings
from ladderline.pipeline.rating.layouts import NO_FLOOR
from ladderline.pipeline.rating.units import POINTS, to_log_odds, to_points
from ladderline.schemas import limits
from ladderline.schemas.events import Corrections, Insights, SetFloor, Solve
from ladderline.schemas.model import ModelSettings
from tests.support.duels import START, duels, rated, swapped, varied
from tests.support.solving import apply_all, histories, row_of, slow_fit, solve_now


def later(*columns, prefix="later", **more):
    history = duels(*columns, **more)
    return replace(history, match_id=[prefix + match_id for match_id in history.match_id])


def everything(ladder):
    return ladder.state.players.rows.tobytes(), structs.astuple(ladder.progress)


def crowd(pairs=200, name=str):
    """A ladder whose solve has three parts."""
    return rated(duels(map_all(name, 0, pairs), map_all(name, pairs, 2 * pairs), 1))[0]


def map_all(name, start, stop):
    return [name(number) for number in range(start, stop)]


def part_for(ladder, players=(), targets=(), curvatures=(), **fields):
    """The only part of a solve of the ladder as it is, with made-up corrections."""
    heading = {
        "ladder": ladder.name,
        "solve_id": "made-up",
        "revision": ladder.progress.revision,
        "matches": len(ladder.state.matches),
        "part": 0,
        "parts": 1,
        "clock": ladder.state.clock,
        "centre": 0.0,
        "reference": None,
        "corrections": Corrections(list(players), list(targets), list(curvatures)),
        "insights": Insights(),
    }
    return Solve(**heading | fields)


def test_an_empty_ladder_has_a_solve_of_one_empty_part():
    ladder = Ladder.new("test", ModelSettings())
    assert len(plan_solve(ladder, "solve")) == 1
    assert solve_now(ladder) == []
    assert (ladder.progress.revision, ladder.progress.solved_at, ladder.progress.unsolved) == (1, None, False)


def test_planning_changes_nothing():
    ladder, _ = rated(varied())
    before = everything(ladder)
    plan_solve(ladder, "solve")
    assert everything(ladder) == before


def test_a_solve_moves_each_player_toward_the_fit_by_at_most_25_points():
    ladder, _ = rated(varied())
    players = ladder.state.players.rows
    before, (strength, curvature) = players["rating"].copy(), slow_fit(ladder)
    assert 0 < (POINTS * np.abs(strength - before) > 25).sum() < len(players)
    ladder.mark_saved()
    (change,) = solve_now(ladder)
    assert POINTS * (players["rating"] - before) == pytest.approx(
        np.clip(POINTS * (strength - before), -25, 25), abs=1e-4
    )
    assert players["curvature"] == pytest.approx(curvature, rel=1e-5)
    assert (change.cause, len(change.players)) == ("solve", len(players))
    assert len(ladder.state.players.changes()[0]) == len(players)
    assert not ladder.progress.unsolved


def test_only_those_who_played_since_the_last_solve_move():
    ladder, _ = rated(duels("aabc", "bcdd", 1))
    solve_now(ladder)
    assert solve_now(ladder) == []
    play(ladder, later("d", "a", 1, 50))
    (change,) = solve_now(ladder)
    assert {moved.player for moved in change.players} == {"a", "d"}


@pytest.mark.parametrize(
    ("results", "chosen", "points", "floor"),
    [
        # H + κ = 4, so one standard error is 86.9 points.
        ([1] * 10, {}, 1787, 1700),
        ([1] * 10, {}, 1786, 1600),
        ([1] * 10, {"tier_width": 250}, 1837, 1750),
        ([1] * 10, {}, -50, -200),
        ([1] * 10, {}, 90_000, limits.RATING),
        ([1] * 10, {}, -90_000, NO_FLOOR),
        ([1] * 9, {}, 1787, NO_FLOOR),
        ([0.5] * 10, {}, 1787, NO_FLOOR),
        ([1] * 10, {"non_demotion": False}, 1787, NO_FLOOR),
    ],
)
def test_the_floor_is_the_tier_cleared_by_a_standard_error(results, chosen, points, floor):
    ladder, _ = rated(duels("a" * len(results), range(len(results)), results), max_correction=1e5, **chosen)
    apply_solve(ladder, part_for(ladder, "a", [to_log_odds(points)], [3.6]))
    assert row_of(ladder, "a")["floor"] == floor


def test_a_win_counts_toward_a_floor_only_until_the_next_solve():
    ladder, _ = rated(duels("a" * 10, range(10), 1), max_correction=1e5)
    apply_solve(ladder, part_for(ladder, "a", [to_log_odds(1787)], [3.6]))
    play(ladder, later("a", "b", 0))
    apply_solve(ladder, part_for(ladder, "a", [to_log_odds(2500)], [3.6]))
    assert (row_of(ladder, "a")["floor"], to_points(row_of(ladder, "a")["rating"])) == (
        1700,
        pytest.approx(2500),
    )


def test_matches_rated_during_a_solve_are_kept():
    ladder, _ = rated(duels("aac", "bcd", 1, advantage=1))
    at_snapshot = row_of(ladder, "a")["rating"]
    part = part_for(ladder, "abd", [at_snapshot + 0.05, 0, 0], [2.0, 1.0, 1.0])
    steps = play(ladder, later("ab", "ba", [1, 0.5], [90, 180], advantage=1, importance=2)).steps
    own = [steps[0, 0], steps[1, 1]]
    gained = [2 * step["score_expected"] * (1 - step["score_expected"]) for step in own]
    apply_solve(ladder, part)

    a = row_of(ladder, "a")
    assert a["rating"] == pytest.approx(own[1]["rating_after"] + 0.05, abs=1e-6)
    assert a["curvature"] == pytest.approx(2.0 / 2 + gained[0] / 2**0.5 + gained[1], rel=1e-6)
    flags = [(row_of(ladder, p)["played_since_solve"], row_of(ladder, p)["won_since_solve"]) for p in "abd"]
    assert flags == [(True, True), (True, False), (False, False)]
    assert ladder.progress.unsolved


def test_players_read_later_than_the_matches_are_not_corrected_without_a_match():
    ladder, _ = rated(duels("a", "b", 1))
    snapshot = deepcopy(ladder)
    play(ladder, later("ac", "cd", 1))
    snapshot.state.players, snapshot.roster = ladder.state.players, ladder.roster
    (part,) = plan_solve(snapshot, "solve")
    assert (part.matches, part.corrections.player) == (1, ["a", "b"])


@pytest.mark.parametrize("name", [str, lambda number: str(number).rjust(limits.ID_BYTES, "\x01")])
def test_parts_keep_within_the_limits_and_cover_everyone(name):
    ladder = crowd(name=name)
    play(ladder, later("a", "b", 1, 100))  # so that the others are listed as retired too
    parts = plan_solve(ladder, "\x01" * limits.ID_BYTES)
    for part in parts:
        assert len(msgspec.json.encode(part)) < limits.COMMAND_BYTES
        assert len({*part.corrections.player, *part.insights.player, *part.retired}) <= PLAYERS_A_PART
    assert sorted(p for part in parts for p in part.corrections.player) == sorted(ladder.roster.ids)
    assert sum(len(change.players) for change in apply_all(ladder, parts)) == 402


def test_repeated_and_misordered_parts_change_nothing():
    ladder, expected = crowd(), crowd()
    first, second, third = parts = plan_solve(ladder, "solve")
    rival = plan_solve(ladder, "rival")
    changes = apply_all(ladder, [second, first, first, *rival, third, second, second, third, third, first])
    assert changes == apply_all(expected, parts)
    assert everything(ladder) == everything(expected)


@pytest.mark.parametrize("applied", [0, 1])
def test_a_command_drops_what_is_left_of_a_solve(applied):
    ladder = crowd()
    parts = plan_solve(ladder, "solve")
    apply_all(ladder, parts[:applied])
    apply_command(ladder, SetFloor(ladder="test", command_id="c", player="1", floor=900), to_datetime(START))
    before = everything(ladder)
    assert apply_all(ladder, parts[applied:]) == []
    assert everything(ladder) == before


def test_the_next_solve_finishes_what_a_killed_solver_left():
    ladder, expected = crowd(), crowd()
    for each in (ladder, expected):
        play(each, later("a", "b", 1, 100, importance=0))  # leaves no anchors, so the centre stays
    parts = plan_solve(ladder, "killed")
    apply_all(ladder, parts[:1])
    assert ladder.progress.unsolved
    rest = plan_solve(ladder, "next")
    assert sum(len(part.corrections.player) for part in rest) == 402 - PLAYERS_A_PART
    assert (
        {p for part in rest for p in part.retired} >= {p for part in parts[1:] for p in part.retired} > set()
    )
    apply_all(ladder, rest)
    solve_now(expected)
    for field in ("rating", "curvature", "poe"):
        assert ladder.state.players.rows[field] == pytest.approx(expected.state.players.rows[field], abs=1e-6)
    assert not ladder.progress.unsolved


@pytest.mark.parametrize(
    "forged",
    [
        {"matches": 2},
        {"clock": START + 1},
        {"revision": 5},
        {"part": 1, "parts": 2},
        {"corrections": Corrections(["a", "b"], [1.0], [])},
        {"insights": Insights(["a"])},
    ],
)
def test_a_part_that_cannot_be_of_this_ladder_changes_nothing(forged):
    ladder, _ = rated(duels("a", "b", 1))
    before = everything(ladder)
    assert apply_solve(ladder, part_for(ladder, "a", [1.0], [1.0], **forged)) == []
    assert everything(ladder) == before


def test_unknown_and_repeated_players_and_wild_targets_move_no_one_past_the_clip():
    ladder, _ = rated(duels("a", "b", 1))
    insights = Insights(["nobody"], [0.0], [0.0], [0.0], [0.0], [True], [True])
    part = part_for(
        ladder, ["nobody", "a", "a"], [1e6] * 3, [1e15] * 3, matches=0, insights=insights, retired=["x"]
    )
    ((moved,),) = (change.players for change in apply_solve(ladder, part))
    assert moved.after.score - moved.before.score == pytest.approx(25)
    assert ladder.roster.ids == ["a", "b"]


def test_players_are_republished_once_when_they_stop_being_active():
    ladder, _ = rated(duels("a", "b", 1), insight=False)
    retired = []
    for day in (60, 61, 62):
        solve_now(ladder)
        play(ladder, later("c", "d", 1, day, prefix=str(day)))
        ladder.mark_saved()
        (part,) = plan_solve(ladder, "solve")
        apply_solve(ladder, part)
        retired.append((part.retired, len(ladder.state.players.changes()[0]), part.insights.player))
    assert retired == [([], 2, []), (["a", "b"], 4, []), ([], 2, [])]


def test_an_absent_players_metrics_are_sent_only_once_they_have_moved():
    ladder, _ = rated(duels("ac", "bd", 1, importance=[2, 1]))
    solve_now(ladder)
    play(ladder, later("e", "f", 1, 1))
    assert plan_solve(ladder, "soon")[0].insights.player == ["e", "f"]
    play(ladder, later("e", "f", 1, 180, prefix="much later"))
    assert set(plan_solve(ladder, "faded")[0].insights.player) == set("abef")
    solve_now(ladder)
    assert row_of(ladder, "a")["clutch"] == pytest.approx(60)  # u = 2 × ½


def run(history, solves, cuts=(), **chosen):
    """Plays in batches, with a solve after the given numbers of matches. Yields the ladder at each stop."""
    ladder, done = Ladder.new("test", ModelSettings(provisional_matches=2, **chosen)), 0
    for end in sorted({stop for stop in (*solves, *cuts) if stop < len(history)} | {len(history)}):
        yield ladder, play(ladder, history[done:end]).steps
        if end in solves or end == len(history):
            solve_now(ladder)
            yield ladder, None
        done = end


def final(*arguments, **chosen):
    *_, (ladder, _) = run(*arguments, **chosen)
    return ladder


stops = st.sets(st.integers(1, 120), max_size=12)


@given(histories(most_players=8), stops)
def test_no_win_lowers_a_score_no_score_reaches_its_floor_and_no_tier_falls(history, solves):
    floors = np.zeros(0)
    for ladder, steps in run(history, solves, range(1, 120, 5)):
        players = ladder.state.players.rows
        assert (scores_of(players, ladder.settings) > players["floor"]).all()
        assert (players["floor"][: len(floors)] >= floors).all()
        floors = players["floor"].copy()
        if steps is not None and len(steps):
            won = ladder.state.appearances.rows["half_points"][-steps.size :] == 2
            wins = steps.reshape(-1)[won]
            before, after = (
                scores_of({"rating": wins[field], "floor": wins["floor"]}, ladder.settings)
                for field in ("rating_before", "rating_after")
            )
            assert (after >= before).all()


@settings(max_examples=60)
@given(histories(), stops)
def test_swapping_the_sides_changes_nothing(history, solves):
    rows = [
        {row.player: structs.asdict(row) for row in standings(final(h, solves))}
        for h in (history, swapped(history))
    ]
    for player, row in rows[0].items():
        for field in row.keys() - {"rank"}:  # equal scores may differ by rounding
            tolerance = 1e-6 if field in ("score", "skill", "deviation") else 1e-3
            expected = (
                pytest.approx(row[field], abs=tolerance) if isinstance(row[field], float) else row[field]
            )
            assert rows[1][player][field] == expected, field


@settings(max_examples=40)
@given(histories(), stops, stops)
def test_cutting_the_batches_anywhere_changes_nothing(history, solves, cuts):
    assert standings(final(history, solves, cuts)) == standings(final(history, solves))


@settings(max_examples=20)
@given(histories(), stops)
def test_turning_insight_off_changes_no_rating(history, solves):
    on, off = (standings(final(history, solves, insight=insight)) for insight in (True, False))
    metrics = ("momentum", "poe", "stability", "clutch", "entropy", "activity_points", "farming", "smurf")
    assert [structs.replace(row, **dict.fromkeys(metrics)) for row in on] == off
