"""Standings by date and by filter, line-ups, series and brackets."""

import itertools
import math
from datetime import date

import numpy as np
import pytest

import ladderline
from ladderline.pipeline.views.series import rounds_won, series_chance
from tests.ladderline.library.test_local import results


def figures(rows):
    return [(r.player, r.rank, r.rating, r.skill, r.tier_name, r.floor, r.matches, r.ranked) for r in rows]


def test_standings_at_a_date_are_those_that_the_ladder_showed_then():
    ladder, shown = ladderline.Ladder(provisional_matches=3), {}
    for number, result in enumerate(results(120)):
        if number == 30:
            ladder.command("set-floor", player="p1", floor=1900)
        if number == 60:
            ladder.command("season", soft_reset=0.5)
        ladder.record(**result)
        shown[result["played_at"]] = figures(ladder.standings())
    for day, rows in shown.items():
        assert figures(ladder.standings(at=str(day))) == rows, day
    assert ladder.standings(at=date(2000, 1, 1)) == []
    assert ladder.standings(at="2999-01-01") == ladder.standings()


def test_standings_at_a_date_count_a_late_match_and_no_later_one():
    ladder = ladderline.Ladder()
    for winner, day in (("ann", 1), ("cy", 3), ("dee", 2)):
        ladder.record([winner, "bob"], played_at=f"2024-01-0{day}T20:00")
    then = {row.player: row.matches for row in ladder.standings(at="2024-01-02")}
    assert then == {"ann": 1, "dee": 1, "bob": 2}
    assert len(ladder.standings(at="2024-01-02T19:59")) == 2


def test_filters_combine_and_rows_have_their_place_beside_their_rank():
    ladder = ladderline.Ladder(provisional_matches=3)
    for result in results(90):
        sides = [
            [{"id": one, "group": "EU" if int(one[1:]) % 2 else "NA"} for one in side]
            for side in result["sides"]
        ]
        ladder.record(**result | {"sides": sides})
    everyone = ladder.standings()
    europe = [row for row in everyone if row.group == "EU"]
    assert [(row.place, row.rank) for row in ladder.standings(group="eu")] == [
        (place, row.rank) for place, row in enumerate(europe, 1)
    ]
    tier = europe[2].tier_name
    assert figures(ladder.standings(group="EU", tier=tier)) == figures(
        r for r in europe if r.tier_name == tier
    )
    friends = ladder.standings(players=["p1", "p2", "p3", "has not played"], group="EU")
    assert {row.player for row in friends} == {"p1", "p3"}
    assert [row.place for row in ladder.standings(group="EU", around=europe[3].player, top=3)] == [3, 4, 5]
    assert ladder.standings(group="Mars") == ladder.standings(players=[]) == []
    assert ladder.standings(group="EU").to_arrow()["place"].to_pylist() == list(range(1, 8))


def test_two_line_ups_have_met_only_as_exactly_those_sides():
    ladder = ladderline.Ladder()
    for sides in ("ab cd", "ab cd", "dc ba", "ae cd", "ac bd", "a c", "abe cdf"):
        ladder.record([list(side) for side in sides.split()])
    found = ladder.head_to_head(["a", "b"], ["c", "d"])
    assert (found.a, found.wins, found.losses, len(found.latest)) == ("a,b", 2, 1, 3)
    assert (ladder.head_to_head("a", "c").wins, ladder.head_to_head("a", "c").together.wins) == (5, 1)


def test_a_command_takes_the_command_lines_options_and_a_dry_run_changes_nothing():
    ladder = ladderline.Ladder()
    ladder.record([7, 8], scores=[3, 1], match_id=1)
    before = ladder.standings()
    tried = ladder.command("correct", match_id=1, winner=8, dry_run=True)
    assert (tried.status, ladder.standings(), ladder.audit()) == ("dry-run", before, [])
    assert ladder.command("correct", match_id=1, winner=8).moved == tried.moved != []
    ladder.command("correct", match_id=1, score={7: 5}, left=8, played_at="2024-03-01")
    match = ladder.match(1)
    assert (match.sides[0].points, match.players[1].left, match.played_at.year) == (5, True, 2024)
    ladder.command("seed", players=[{"id": "7", "rating": 9}, {"id": "9", "rating": 1800}], skip_played=True)
    assert ladder.player(9).rating == pytest.approx(1800)
    ladder.command("delete-ladder")
    assert ladder.standings() == []


def test_a_command_with_a_list_too_long_for_one_record_goes_in_parts():
    ladder, seeds = ladderline.Ladder(), [{"id": f"p{n}", "rating": 1500 + n} for n in range(1_001)]
    assert len(ladder.command("seed", players=seeds, command_id="all").moved) == 1_001
    assert [(one.command_id, len(one.players)) for one in ladder.audit()] == [("all", 1_000), ("all/2", 1)]
    with pytest.raises(ladderline.InputError, match="'p0' is listed 2 times"):
        ladder.command("seed", players=seeds[:1] * 2)


def test_with_no_doubt_a_series_is_independent_games():
    assert series_chance(0.6, 0, 3) == pytest.approx(0.6**2 + 2 * 0.6**2 * 0.4)


def test_best_of_is_calibrated_on_planted_series_and_independent_games_are_not():
    random, best_of = np.random.default_rng(1), 7
    ladder = ladderline.Ladder(seeds={"ann": 1650, "bob": 1450})
    game, series = (ladder.predict(["ann", "bob"], best_of=n)[0] for n in (1, best_of))
    doubt = math.hypot(*(row.deviation for row in ladder.standings())) * math.log(10) / 400
    noise, low, high = doubt * random.standard_normal(200_000), 0, 10
    for _ in range(20):  # for the mean gap at which ann wins one game as often as predicted
        each = 1 / (1 + np.exp(-(gap := (low + high) / 2) - noise))
        low, high = (gap, high) if each.mean() < game else (low, gap)
    won = (random.binomial(best_of, each) > best_of // 2).mean()
    assert series == pytest.approx(won, abs=0.005)
    assert series_chance(game, 0, best_of) > won + 0.05


def test_a_brackets_chances_are_those_of_playing_out_every_case():
    strength = np.array([9.0, 7, 4, 3, 2, 1])
    beats, titles = strength[:, None] / (strength[:, None] + strength), np.zeros(6)
    for firsts in itertools.product([True, False], repeat=5):
        chance, results_left = 1.0, iter(firsts)

        def winner(a, b, results_left=results_left):
            nonlocal chance
            won, lost = (a, b) if next(results_left) else (b, a)
            chance *= beats[won, lost]
            return won

        champion = winner(winner(0, winner(3, 4)), winner(1, winner(2, 5)))
        titles[champion] += chance
    assert rounds_won(beats)[:, -1] == pytest.approx(titles)


def test_a_bracket_is_seeded_by_strength_and_gives_the_best_a_bye():
    ladder = ladderline.Ladder(seeds={"ann": 1400, "bob": 1800, "cy": 1600})
    entries = ladder.bracket(["ann", "bob", "cy"], best_of=3)
    assert [(e.seed, e.entrant, e.opponent) for e in entries] == [
        (1, "bob", None),
        (2, "cy", 3),
        (3, "ann", 2),
    ]
    assert sum(entry.title for entry in entries) == pytest.approx(1)
    assert entries[1].rounds[0] == pytest.approx(ladder.predict(["cy", "ann"], best_of=3)[0])
