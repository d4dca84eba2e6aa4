import asyncio
import math
from collections import Counter

import pytest

from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.ladder.standings import standings
from ladderline.pipeline.views import board, odds, players, queues
from ladderline.pipeline.views.accounts import without_flags
from ladderline.pipeline.views.board import Filter
from ladderline.pipeline.views.source import MemorySource, NotFound
from ladderline.schemas.api import Queue
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Ban, Merge, Season, Void
from ladderline.schemas.model import ModelSettings
from tests.support.ladders import add_matches, command, match, sample, sample_ladder


def ask(view, ladder, *arguments, **options):
    return asyncio.run(view(MemorySource(ladder), *arguments, **options))


@pytest.fixture
def ladder():
    return sample_ladder()


@pytest.fixture
def empty():
    return Ladder.new("x", ModelSettings())


def every_page(ladder, limit, wanted):
    rows, offset = [], 0
    while offset is not None:
        page = ask(board.leaderboard, ladder, offset, limit, wanted)
        assert len(page.rows) <= limit + bool(wanted.search)
        rows, offset = rows + page.rows, page.next
    return rows


@pytest.mark.parametrize("limit", [1, 7, 200])
def test_filtered_pages_join_up_into_the_filtered_standings(ladder, limit, monkeypatch):
    monkeypatch.setattr(board, "SCAN", 20)
    add_matches(ladder, match("late", "a/b", "{x}", day=59.9))
    whole, race = without_flags(standings(ladder)), ladder.notes.races[0]
    for wanted, passes in (
        (Filter(), lambda row: True),
        (Filter(race=race.upper()), lambda row: row.race == race),
        (Filter(active=True), lambda row: row.active),
        (Filter(race=race, active=False), lambda row: row.race == race and not row.active),
        (Filter(search="A"), lambda row: "a" in (row.name + row.player).lower()),
    ):
        assert every_page(ladder, limit, wanted) == list(filter(passes, whole)) != []


def test_a_filter_stops_at_its_bound_and_still_finds_a_whole_id(ladder, monkeypatch):
    monkeypatch.setattr(board, "SCAN", 20)
    page = ask(board.leaderboard, ladder, 0, 50, Filter(race="no such race"))
    assert (page.rows, page.next) == ([], 20)
    last = standings(ladder)[-1]
    assert ask(board.leaderboard, ladder, 0, 50, Filter(search=last.player)).rows[0].rank == last.rank
    for limit in (1, 2, 50):
        assert [row.player for row in every_page(ladder, limit, Filter(search=last.player))].count(
            last.player
        ) == 1


def test_a_search_ignores_case_and_accents(empty):
    add_matches(empty, match("m", "Đoković", "투혼"))
    for part, found in (("KOVIC", "Đoković"), ("투", "투혼")):
        assert [row.player for row in every_page(empty, 5, Filter(search=part))] == [found]


def test_a_page_around_a_player_stays_within_the_ladder(ladder):
    whole = standings(ladder)
    for place, first in ((0, 1), (40, 39), (len(whole) - 1, len(whole) - 4)):
        rows = ask(board.around, ladder, whole[place].player, 5).rows
        assert [row.rank for row in rows] == list(range(first, first + 5))
    command(ladder, Ban, players=["a/b"])
    with pytest.raises(NotFound, match="not on the leaderboard"):
        ask(board.around, ladder, "a/b", 5)
    assert ask(players.profile, ladder, "a/b").rank is None


def test_a_past_season_keeps_its_standings(ladder):
    final = standings(ladder)
    command(ladder, Season, name="Winter")
    add_matches(ladder, match("next", final[4].player, final[3].player))
    page = ask(board.season_standings, ladder, 1, 3, 2)
    assert [(r.rank, r.player, r.score) for r in page.rows] == [
        (r.rank, r.player, r.score) for r in final[3:5]
    ]
    assert (page.name, page.players, page.next) == ("Winter", len(final), 5)
    with pytest.raises(NotFound):
        ask(board.season_standings, ladder, 2, 0, 5)


def test_head_to_head_counts_what_the_file_holds_less_what_is_void(ladder, monkeypatch):
    history = sample().history
    games = list(zip(history.match_id, history.player_a, history.player_b, history.result, strict=True))
    (a, b), _ = Counter(tuple(sorted(game[1:3])) for game in games).most_common(1)[0]
    met = [
        (name, result if first == a else 1 - result)
        for name, first, second, result in games
        if {first, second} == {a, b}
    ]
    command(ladder, Void, match_ids=[met.pop()[0]])
    results = Counter(result for _, result in met)
    found, mirrored = ask(players.head_to_head, ladder, a, b), ask(players.head_to_head, ladder, b, a)
    assert (found.wins, found.draws, found.losses, found.complete) == (
        results[1],
        results[0.5],
        results[0],
        True,
    )
    assert (mirrored.wins, mirrored.losses) == (found.losses, found.wins)
    assert found.latest[0].match_id == met[-1][0]
    monkeypatch.setattr(players, "REACH", 3)
    assert not ask(players.head_to_head, ladder, a, b).complete


def test_a_chart_is_thinned_and_ends_where_the_player_stands(empty):
    add_matches(empty, *(match(str(n), *("ab" if n % 3 else "ba"), day=n) for n in range(700)))
    chart, row = ask(players.chart, empty, "a"), standings(empty)[0]
    assert (len(chart.step), chart.step[-1], chart.complete) == (300, 700, True)
    assert (chart.score[0], chart.score[-1], chart.skill[-1]) == (
        1500,
        round(row.score, 1),
        round(row.skill, 1),
    )
    recent = ask(players.chart, empty, "a", 10)
    assert (recent.step, recent.complete) == (list(range(11)), False)


@pytest.mark.parametrize("on_map", [None, "known", "never played"])
def test_a_prediction_is_what_the_engine_then_publishes(ladder, on_map):
    (a, b), races = ladder.roster.ids[:2], ladder.notes.races[:2]
    label = ladder.notes.maps[0].upper() if on_map == "known" else on_map
    found = ask(odds.predict, ladder, a, b, odds.Conditions(label, None, *races, advantage="b"))
    played = match("next", a, b, map=label, races=races)
    played["sides"][1]["advantage"] = True
    assert found.probability == pytest.approx(add_matches(ladder, played).steps[0, 0]["expected"], abs=1e-12)
    assert sum(part.log_odds for part in found.parts) == pytest.approx(
        math.log(found.probability / found.b.probability)
    )
    assert len(found.notes) == (on_map == "never played")


def test_balance_finds_a_planted_edge_on_its_own_map(empty):
    # Between the same players, whoever has Red wins 3 in 4 on Cliff and half on Plain.
    games = []
    for n in range(4_000):
        red, blue = f"p{n % 53}", f"p{(n + 1 + n // 53 % 52) % 53}"
        on_map, red_wins = ("Cliff", n // 2 % 4 > 0) if n % 2 else ("Plain", n // 2 % 2 > 0)
        games.append(
            match(
                str(n), red, blue, day=n / 40, races=("Red", "Blue"), scores=(red_wins + 0, 0.5), map=on_map
            )
        )
    add_matches(empty, *games)
    rates = {rate.map: rate for rate in ask(odds.balance, empty).matchups}
    assert next(iter(rates)) is None
    assert (rates["Cliff"].race, rates["Cliff"].win_percent) == ("Red", pytest.approx(75, abs=4))
    assert rates["Plain"].low < 50 < rates["Plain"].high
    assert ask(odds.balance, empty, "cliff").matchups == [rates["Cliff"]]


def test_accuracy_scores_the_probabilities_that_were_published(empty):
    assert ask(odds.accuracy, empty).log_loss is None
    played = add_matches(empty, match("1", "a", "b"), match("2", "a", "b"), match("3", "b", "a"))
    command(empty, Void, match_ids=["3"])
    found = ask(odds.accuracy, empty)
    assert (found.matches, found.log_loss) == (
        2,
        pytest.approx(-math.log(0.5 * played.steps[1, 0]["expected"]) / 2),
    )


def test_a_queue_leaves_out_the_banned_and_never_pairs_an_account_with_itself(ladder):
    command(ladder, Ban, players=["a/b"])
    command(ladder, Merge, player="{x}", into="투혼")
    found = ask(queues.pairs, ladder, Queue(["{x}", "투혼", "a/b", "new", "odd"], seed=1), None)
    assert ([set(pair) for pair in found.pairs], found.waiting, found.banned) == (
        [{"{x}", "new"}],
        ["투혼", "odd"],
        ["a/b"],
    )
    merged, target, new = ask(queues.skills, ladder, ["{x}", "투혼", "new"])
    assert (merged.skill, new.skill, new.known) == (target.skill, 1500, False)
    with pytest.raises(InputError, match="listed 2 times"):
        ask(queues.pairs, ladder, Queue(["a", "a"]), None)
    with pytest.raises(InputError, match="two different players"):
        ask(odds.predict, ladder, "{x}", "투혼", odds.Conditions())


def test_a_prediction_says_that_a_player_is_banned():
    ladder = Ladder.new("x", ModelSettings())
    add_matches(ladder, match("m", "cheat", "fair"))
    command(ladder, Ban, players=["cheat"])
    (note,) = asyncio.run(odds.predict(MemorySource(ladder), "fair", "cheat", odds.Conditions())).notes
    assert "'cheat' is banned" in note
