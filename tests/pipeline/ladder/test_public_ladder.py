"""The rules of the rating that players see."""

import json

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import astuple
from scipy.special import expit

from ladderline.pipeline.history import DAY
from ladderline.pipeline.ladder.offline import rate_history
from ladderline.pipeline.ladder.solves.parts import plan_solve
from ladderline.pipeline.ladder.standings.rows import standings
from ladderline.pipeline.sync.export import export_lines
from ladderline.pipeline.views.board import summary
from ladderline.schemas.events import SeededPlayer
from ladderline.schemas.messages import FinalPlace, Placement
from ladderline.schemas.model import ModelSettings
from tests.support.duels import duels, random_pairs, win
from tests.support.ladder_log import LadderLog, match, some_matches
from tests.support.ladders import ask
from tests.support.shapes import history_of, mixed_games

NARROW = {f"T{start}": start for start in range(900, 2100, 23)}


def solve(log):
    return log.send(*plan_solve(log.ladder, f"s{len(log.entries)}"))


def league(count=600, players=8, seed=0, first=0, day=0.0, a_day=5):
    """p0 is the best, and each next one 50 points worse."""
    random = np.random.default_rng(seed)
    a, b = random_pairs(random, players, count)
    won = win(random, 0.29 * (b - a))
    return [
        match(f"m{first + n}", f"p{a[n]}", f"p{b[n]}", float(won[n]), day + n / a_day) for n in range(count)
    ]


def rows_of(games, seeds=(), **chosen):
    return {
        row.player: row
        for row in standings(rate_history(history_of(games), "test", ModelSettings(**chosen), seeds))
    }


@settings(max_examples=25)
@given(
    st.integers(0, 1_000),
    st.sets(st.integers(0, 119), max_size=15),
    st.sets(st.integers(0, 100), max_size=10),
)
def test_a_rating_moves_only_at_its_own_matches_and_only_the_way_they_went(seed, solves, late):
    games = mixed_games(120, seed, players=6, extras=True)
    for at in late:
        games.insert(at + 19, games.pop(at))
    games[60:60] = [match(f"long{n}", "p0", "p1", float(n < 9), 30) for n in range(25)]
    log, shown = LadderLog(settings=ModelSettings(provisional_matches=2, tiers=NARROW)), {}
    for at, one in enumerate(games):
        (change,) = log.send(one).changes
        for moved in change.players:
            before, after, why = moved.before, moved.after, moved.why
            assert shown.get(moved.player, before) == before
            assert after.rating - before.rating == pytest.approx(why.for_result + why.catch_up, abs=1e-9)
            assert why.result < 1 or after.rating >= before.rating
            assert why.result > 0 or after.rating <= before.rating
            assert why.rematch_weight < 1 or why.for_result * (why.result - why.expected) >= 0
            assert before.floor is None or after.score > after.floor >= before.floor
            if moved.placement and moved.placement.played < 2:
                assert (after.peak, after.tier_name) == (None, None)
            else:
                assert after.peak == max(before.peak or 0, after.rating)
                assert after.floor == NARROW[after.tier_name] <= after.peak < after.floor + 23
            assert moved.promoted == (after.tier_name != before.tier_name)
            shown[moved.player] = after
        if at in solves:
            assert not solve(log).changes
    assert {p: (row.rating, row.floor) for p, row in log.standings.items()} == {
        p: (s.rating, s.floor) for p, s in shown.items()
    }
    assert any(position.floor for position in shown.values())


def test_a_player_who_sits_on_a_floor_sinks_in_rank_and_keeps_the_tier():
    games = league(300)
    games += [match(f"c{n}", "camper", f"p{n % 8}", float(n < 10), 60 + n / 5) for n in range(50)]
    camper = rows_of(games)["camper"]
    assert camper.rank >= 7
    assert camper.protected
    assert camper.score > camper.floor > camper.rating
    assert camper.tier_name.startswith(("Gold", "Platinum", "Diamond"))


def test_a_lower_floor_that_was_taken_back_costs_no_tier_at_a_later_correction():
    games = [match(f"m{n}", "ann", f"p{n}", float(n < 12), n) for n in range(24)]
    log, untouched = LadderLog(*games), LadderLog(*games)
    log.command("set-floor", player="ann", floor=None)
    assert log.standings["ann"].floor < untouched.standings["ann"].floor
    log.command("set-floor", player="ann", floor=untouched.standings["ann"].floor)
    for each in (log, untouched):
        each.send(match("next", "p0", "p1", day=30))
        each.command("void", match_ids=["m20"])
    assert log.standings == untouched.standings


def test_only_current_settled_players_are_ranked():
    gone = [match(f"g{n}", "gone", f"p{n % 8}", 1, n / 5) for n in range(20)]
    lucky = [match(f"l{n}", "lucky", "p0", 1, 130) for n in range(3)]
    rows = rows_of([*gone, *league(day=4), *lucky])
    assert [(p, row.ranked, row.rank) for p, row in rows.items()][-2:] in (
        [("gone", False, 9), ("lucky", False, 10)],
        [("lucky", False, 9), ("gone", False, 10)],
    )
    assert min(rows["gone"].rating, rows["lucky"].rating) > rows["p1"].rating
    assert (rows["lucky"].placement, rows["lucky"].tier_name) == (Placement(3, 10), None)
    assert rows_of([*gone, *league(day=4)], ranked_days=200)["gone"].rank == 1


@pytest.mark.parametrize(("pause", "days"), [(1, 60), (60, 60), (61, 65), (200, 200), (900, 365)])
def test_a_ladder_ranks_for_as_long_as_its_players_pause(pause, days):
    ladder = rate_history(duels("a" * 9, "b" * 9, 1, pause * np.arange(9)), "test", ModelSettings())
    assert ask(summary, ladder).ranked_days == days


def test_those_who_leave_the_ranks_are_stored_and_published_again():
    log = LadderLog(*league(100, a_day=100), *(match(f"x{n}", "x", "y", 1, 25 * n) for n in (1, 2)))
    log.ladder.mark_saved()
    log.send(match("last", "x", "y", 1, 62))
    assert len(log.ladder.state.players.changes()[0]) == 10
    assert not any(row.ranked for row in log.standings.values())


def test_a_long_sitting_is_decided_by_all_of_it_and_farming_earns_nothing():
    rows = rows_of([match(f"m{n}", "p1", "p2", float(n < 8)) for n in range(28)])
    assert 0 < rows["p2"].skill - rows["p1"].skill < 400  # 20 to 8 is 159 points, and the last 20 say more
    assert 0 < rows["p2"].rating - rows["p1"].rating < 400
    short, long = (rows_of([match(f"m{n}", "a", "b") for n in range(count)])["a"] for count in (20, 200))
    assert long.rating == pytest.approx(short.rating, abs=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_what_the_ladder_learns_about_newcomers_lands_on_no_one_player(seed):
    newcomers = [match(f"n{n}", f"p{1 + n}", f"new{n}", 1, 61) for n in range(6)]
    log = LadderLog(*league(300, seed=seed), *newcomers)
    moved = log.send(match("last", "p0", "new", 1, 61)).changes[0].players[0]
    assert 0 < moved.after.skill - moved.before.skill < 15


def test_a_promotion_comes_with_the_match_that_earned_it_under_the_operators_names():
    chosen = ModelSettings(tiers={"Cub": 0, "Wolf": 1750, "Alpha": 1801}, provisional_matches=3)
    log = LadderLog(settings=chosen)
    moves = [log.send(match(f"m{n}", "a", f"o{n}", 1, n)).changes[0].players[0] for n in range(60)]
    assert [moved.placement for moved in moves[:4]] == [
        Placement(1, 3),
        Placement(2, 3),
        Placement(3, 3),
        None,
    ]
    assert [moved.after.tier_name for moved in moves[:3]] == [None, None, "Cub"]
    assert [moved.after.tier_name for moved in moves if moved.promoted] == ["Cub", "Wolf", "Alpha"]
    for moved in moves[2:]:
        floor = max(start for start in chosen.tiers.values() if start <= moved.after.rating)
        assert (moved.after.floor, moved.after.tier) == (floor, floor // 100)
    assert (log.standings["a"].next_tier_name, log.standings["a"].tier_progress) == (None, None)


def test_progress_runs_from_the_start_of_a_tier_to_the_rating_that_earns_the_next():
    row = rows_of([], [SeededPlayer("a", 1580, 40, matches=10)])["a"]
    assert (row.tier_name, row.next_tier_name) == ("Gold I", "Platinum II")
    assert (row.promotion_at, row.tier_progress) == pytest.approx((1600, 0.8))


def test_a_seed_at_a_tiers_start_is_in_that_tier():
    tiers = {f"T{start}": start for start in range(-300, 3_000, 37)}
    rows = rows_of([], [SeededPlayer(name, start, matches=10) for name, start in tiers.items()], tiers=tiers)
    assert {player: (row.tier_name, row.rating) for player, row in rows.items()} == {
        name: (name, start) for name, start in tiers.items()
    }


def test_no_promotion_is_promised_during_placement():
    row = rows_of([], [SeededPlayer("a", 1800, floor=1500)])["a"]
    assert (row.tier_name, row.peak, row.next_tier_name, row.promotion_at) == ("Gold I", None, None, None)


def test_two_tiers_with_one_start_are_refused():
    with pytest.raises(ValueError, match="tiers: "):
        ModelSettings(tiers={"a": 1500, "b": 1500})


def test_the_papers_ladder_is_ordered_by_score():
    games = league(300) + [
        match(f"c{n}", "camper", f"p{n % 8}", float(n < 10), 60 + n / 5) for n in range(50)
    ]
    rows = rows_of(games, rank_by="score")
    assert [row.score for row in rows.values()] == sorted((row.score for row in rows.values()), reverse=True)
    assert rows["camper"].rank < rows_of(games)["camper"].rank


def test_a_soft_reset_starts_afresh_and_placement_brings_players_back():
    log = LadderLog(*league())
    was = log.standings
    log.command("season", soft_reset=0.75)
    middle = np.median([row.rating for row in was.values()])
    for player, row in log.standings.items():
        assert row.rating - middle == pytest.approx(0.25 * (was[player].rating - middle))
        assert (row.skill, row.wins) == (was[player].skill, was[player].wins)
        assert (row.floor, row.ranked, row.placement, row.season_wins) == (None, False, Placement(0, 5), 0)
    archived = log.ladder.final_standings.rows
    assert archived["season_wins"].tolist() == [row.wins for row in was.values()]
    log.send(*league(60, seed=1, first=600, day=120))
    assert all(row.ranked and row.tier_name for row in log.standings.values())
    assert np.mean([abs(row.rating - was[player].rating) for player, row in log.standings.items()]) < 35
    log.command("season")
    assert log.ladder.final_standings.rows["season_wins"][8:].sum() == 60


def test_a_seasons_final_standings_are_published_once_and_before_its_reset():
    log = LadderLog(*league(100))
    log.command("seed", players=[{"id": f"new{n}", "rating": 1000 + n} for n in range(300)])
    was, last = log.standings, log.ladder.progress.sequence
    season = {"type": "season", "ladder": "test", "command_id": "end", "name": "Spring", "soft_reset": 0.5}
    first, second, reset = changes = log.send(season).changes
    assert [change.sequence for change in changes] == [last + 1, last + 2, last + 3]
    assert [(change.cause, len(change.players)) for change in changes] == [("season", n) for n in (0, 0, 8)]
    assert astuple(first.season_end)[:3] == astuple(second.season_end)[:3] == (1, "Spring", 308)
    assert list(map(astuple, first.season_end.standings + second.season_end.standings)) == [
        tuple(getattr(row, field) for field in FinalPlace.__struct_fields__) for row in was.values()
    ]
    assert first.season_end.standings[0].peak > 1500
    assert b"season_end" not in msgspec.json.encode(reset)
    assert not log.send(season).changes
    assert not any(change.season_end for change in log.command("rebuild").changes)


def test_clearing_floors_leaves_no_tier_blank():
    log = LadderLog(*league())
    log.command("season", keep_floors=False)
    assert all(row.floor is None and row.tier_name for row in log.standings.values())


@pytest.mark.parametrize("after", [0, 600])
def test_a_seeds_deviation_sets_how_fast_it_moves_and_its_matches_count(after):
    log = LadderLog(*league(after))
    if after:
        solve(log)
        log.ladder.state.ladder.rows["centre"] = -2.0  # as years of anchoring may leave it
    seeds = [
        {"id": "sure", "rating": 1800, "deviation": 45, "matches": 300},
        {"id": "unsure", "rating": 1800},
    ]
    log.command("seed", players=seeds)
    losses = log.send(*(match(f"l{p}", p, f"new {p}", 0, 121) for p in ("sure", "unsure"))).changes
    sure, unsure = (change.players[0].after.rating - 1800 for change in losses)
    assert -20 < sure < 0
    assert unsure < 4 * sure
    assert [(log.standings[p].provisional, log.standings[p].ranked) for p in ("sure", "unsure")] == [
        (False, True),
        (True, False),
    ]


def test_a_seed_is_an_even_match_for_its_rating_where_skills_have_drifted_away():
    log = LadderLog(*league(600, players=12))
    state = log.ladder.state
    state.ladder.rows["centre"] = -2.0  # as years of anchoring may leave it
    state.players.rows["rating"] -= 2.0
    peer = log.standings["p5"]
    log.command("seed", players=[{"id": "new", "rating": peer.rating, "deviation": 45}])
    seeded = log.standings["new"]
    assert (seeded.rating, seeded.skill) == (pytest.approx(peer.rating), pytest.approx(peer.skill, abs=30))
    log.send(match("first", "new", "p5", 0.5, 121), match("second", "new", "p4", 1, 121))
    assert log.standings["new"].rating == pytest.approx(peer.rating, abs=25)

    exported = [json.loads(line) for line in b"".join(export_lines(log.ladder)).splitlines()]
    (given,) = (line["player"] for line in exported if line["type"] == "seed")
    empty = LadderLog()
    empty.command("seed", players=[given])
    assert empty.standings["new"].skill == pytest.approx(seeded.skill)


def test_a_history_rated_again_is_the_ladder_of_its_file():
    games, log = mixed_games(500, 3, extras=True), LadderLog()
    log.command("seed", players=[{"id": "p0", "rating": 1700, "floor": 1900}])
    for start in range(0, 500, 170):
        log.send(*games[start : start + 170])
        solve(log)
    assert log.standings != (expected := rows_of(games, [SeededPlayer("p0", 1700, floor=1900)]))
    (change,) = log.command("rerate").changes
    assert log.standings == expected
    assert (change.cause, change.epoch) == ("rerate", 2)


def test_one_match_dated_far_ahead_moves_no_clock_and_its_void_leaves_no_trace():
    log, untouched = (LadderLog(*some_matches(300)) for _ in range(2))
    for each in (log, untouched):
        solve(each)
    log.send(match("stray", "p0", "p1", 1, 730))
    solve(log)
    assert all(row.active and row.ranked for row in log.standings.values())
    log.command("void", match_ids=["stray"])
    for player, row in log.standings.items():
        assert row.rating == pytest.approx(untouched.standings[player].rating, abs=1e-4)
    assert log.ladder.state.centre == untouched.ladder.state.centre


def test_a_ladder_that_comes_back_from_a_break_moves_its_clock_at_the_third_match():
    log, clocks = LadderLog(*some_matches(300)), []
    start = log.ladder.state.clock
    for number, day in enumerate([229.9, 900, 230.9, 231.9]):
        log.send(match(f"back{number}", "p0", "p1", 1, day))
        clocks.append(round((log.ladder.state.clock - start) / DAY))
    assert clocks == [0, 0, 201, 202]


def test_the_ranked_median_holds_for_five_years_of_comings_and_goings():
    """Newcomers are weak and improve, the best play most, and a third of the players leave each year."""
    random, pool, days = np.random.default_rng(0), 200, 1_825
    ids, talent, age = np.arange(pool), random.normal(0, 0.8, pool), np.zeros(pool)
    columns = []
    for day in range(days):
        leaving = random.random(pool) < 1 / 900
        ids = np.where(leaving, ids + pool, ids)
        talent, age = np.where(leaving, random.normal(0, 0.8, pool), talent), np.where(leaving, 0, age + 1)
        keenness = np.exp(talent / 3)
        a, b = random.choice(pool, (2, 20), replace=False, p=keenness / keenness.sum())
        truth = talent - np.exp(-age / 150)
        columns.append((ids[a], ids[b], random.random(20) < expit(truth[a] - truth[b]), np.full(20, day)))
    history = duels(*map(np.concatenate, zip(*columns, strict=True)))
    medians = []
    for end in (120, 365, 730, 1_095, 1_460, days):
        rows = standings(rate_history(history[: 20 * end], "test", ModelSettings()))
        medians.append(np.median([row.rating for row in rows if row.ranked]))
    assert np.ptp(medians) < 100, medians
