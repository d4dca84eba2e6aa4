"""A sealed ladder goes on as its twin that keeps every match does, in less room."""

import random
from datetime import timedelta
from functools import partial

import msgspec
import numpy as np
import pytest

from ladderline.pipeline.history import History, to_micros
from ladderline.pipeline.ladder.commands import corrections, strikes
from ladderline.pipeline.ladder.commands.apply import apply_command
from ladderline.pipeline.ladder.matches.stored import stored_history
from ladderline.pipeline.ladder.rebuild import rebuild_in_place
from ladderline.pipeline.ladder.sealing import afresh
from ladderline.pipeline.ladder.sealing.opening import MOST_POINTS
from ladderline.pipeline.ladder.solves.parts import plan_solve
from ladderline.pipeline.ladder.solves.schedule import look_back_from, refresh_metrics
from ladderline.pipeline.ladder.state.order import rating_order
from ladderline.pipeline.sync.export import export_lines, read_turning_points
from ladderline.pipeline.sync.sealed import sealed_rows
from ladderline.pipeline.views.players import chart
from ladderline.pipeline.views.source import MemorySource, at_once
from ladderline.pipeline.views.standings import as_it_stood, standings
from ladderline.schemas.events import Match, Rebuild, Rerate
from ladderline.schemas.model import ModelSettings
from tests.support.ladder_log import START, LadderLog, contents, figures, match, some_matches
from tests.support.sealing import archive_in, seal, seal_record
from tests.support.shapes import mixed_games
from tests.support.shortened import shorten

SETTINGS = ModelSettings(provisional_matches=2, tiers={f"T{start}": start for start in range(1000, 2000, 10)})


@pytest.fixture(autouse=True)
def with_checkpoints(monkeypatch):
    shorten(monkeypatch.setattr, page=7)
    monkeypatch.setattr(strikes, "QUICK_FOLLOWING", 10**6)


@pytest.fixture
def archive(tmp_path):
    return archive_in(tmp_path)


def day(number):
    return START + timedelta(days=number)


def kept_ids(log):
    return log.ladder.match_ids.take(rating_order(log.ladder))


def some_command(chance, log, games):
    """One that reaches no sealed match."""
    game = chance.choice([game for game in games if game["match_id"] in kept_ids(log)])
    player = chance.choice(sorted(log.standings))
    return chance.choice(
        [
            ("void", {"match_ids": [game["match_id"]]}),
            (
                "correct",
                {"matches": [game | {"sides": game["sides"][::-1], "map": "Other"}], "restore": True},
            ),
            ("set-floor", {"player": player, "floor": chance.choice([None, 1100, 1990])}),
            ("season", {"soft_reset": chance.choice([None, 0.5])}),
            (
                "settings",
                {"settings": msgspec.to_builtins(SETTINGS) | {"rematch_days": chance.randint(5, 50)}},
            ),
            ("seed", {"players": [{"id": f"new {len(log.entries)}", "rating": 1700}]}),
        ]
    )


def twins(seed, archive):
    """A ladder that is sealed again and again, and one that gets the same solves and commands.

    With an odd seed, their matches are sorted again as they come.
    """
    chance, games = random.Random(seed), mixed_games(200, seed, extras=True)
    sealed, whole = LadderLog(settings=SETTINGS), LadderLog(settings=SETTINGS)
    for start in range(0, len(games), 20):
        arriving = games[start : start + 20]
        chance.shuffle(arriving)
        assert sealed.send(*arriving).changes == whole.send(*arriving).changes
        for part in plan_solve(whole.ladder, f"solve {start}"):
            whole.send(part)
            place = {"revision": sealed.ladder.progress.revision, "matches": len(sealed.ladder.state.matches)}
            sealed.send(msgspec.structs.replace(part, **place))
        for number in range(2):
            kind, fields = ("resort", {}) if seed % 2 and number else some_command(chance, sealed, games)
            command = {"type": kind, "ladder": "test", "command_id": f"{start}.{number}"} | fields
            assert sealed.send(command).changes == whole.send(command).changes
        if start >= 40 and chance.random() < 0.7:
            seal(sealed, archive, games[start - chance.randint(0, 25)]["played_at"])
        assert sealed.standings == whole.standings
    assert sealed.ladder.notes.sealed_matches + len(sealed.ladder.state.matches) == len(games)
    assert len(sealed.ladder.notes.sealed) > 1
    return sealed, whole


@pytest.mark.parametrize("seed", range(8))
def test_sealing_changes_no_message_no_standing_and_no_export(seed, archive):
    sealed, whole = twins(seed, archive)
    exported = b"".join(export_lines(sealed.ladder, archive.pages(sealed.ladder)))
    assert exported == b"".join(export_lines(whole.ladder))


@pytest.mark.parametrize("seed", range(3))
def test_a_snapshot_and_the_log_after_it_give_the_same_ladder(seed, archive):
    sealed, _ = twins(seed, archive)
    snapshot, refilled = archive.write_snapshot(sealed.ladder), LadderLog()
    refilled.ladder, refilled.entries = archive.load(snapshot), list(sealed.entries)
    later = [
        *some_matches(30, first=9_000),
        {"type": "ban", "ladder": "test", "command_id": "b", "players": ["p1"]},
    ]
    assert refilled.send(*later).changes == sealed.send(*later).changes
    assert contents(refilled.ladder) == contents(sealed.ladder)


@pytest.mark.parametrize("stretch", [20, 1_000])
@pytest.mark.parametrize("kind", [Rebuild, Rerate])
def test_rating_again_reads_the_archive_and_gives_the_whole_historys_skills(
    kind, stretch, archive, monkeypatch
):
    monkeypatch.setattr(afresh, "STRETCH", stretch)
    sealed, whole = twins(3, archive)
    had = sealed.figures
    fields = {"settings": ModelSettings(initial_variance=0.3)} if kind is Rebuild else {}
    handler = rebuild_in_place if kind is Rebuild else corrections.rerate
    for log in (sealed, whole):
        with_pages = partial(handler, sealed=partial(archive.histories, log.ladder))
        apply_command(log.ladder, kind(ladder="test", command_id="again", **fields), START, with_pages)
    assert sealed.figures == whole.figures
    assert (sealed.figures != had) == (kind is Rebuild)
    void = {"type": "void", "ladder": "test", "command_id": "v", "match_ids": kept_ids(sealed)[:1]}
    sealed.send(void), whole.send(void)
    assert sealed.figures == whole.figures


@pytest.mark.parametrize("stretch", [150, 1_000])
def test_solves_carry_on_across_the_cut_so_rating_again_gives_the_whole_historys_ratings(
    stretch, archive, monkeypatch
):
    monkeypatch.setattr(afresh, "STRETCH", stretch)
    games = some_matches(900, players=30)
    sealed, whole = (LadderLog(*games[:700], settings=SETTINGS) for _ in range(2))
    for log in (sealed, whole):
        log.command("void", match_ids=["m250"])
        log.command("season")
        log.send(*games[700:])
    seal(sealed, archive, day(60))
    for log in (sealed, whole):
        with_pages = partial(corrections.rerate, sealed=partial(archive.histories, log.ladder))
        apply_command(log.ladder, Rerate(ladder="test", command_id="again"), START, with_pages)
    assert whole.ladder.state.players.rows["gap"].any()
    assert sealed.ladder.progress.reference == pytest.approx(whole.ladder.progress.reference)
    for field in ("rating", "peak"):
        ours, theirs = (
            {player: getattr(row, field) for player, row in log.standings.items()} for log in (sealed, whole)
        )
        assert ours == pytest.approx(theirs)


def test_a_look_back_keeps_the_latest_matches_that_count():
    log = LadderLog(*some_matches(10))
    log.command("void", match_ids=["m8"])
    log.ladder.progress.smoothed_matches = 7  # of the 9 that count, so all but m7 and m9
    found = look_back_from(log.ladder, None, 3)
    assert found.matches["played_at"].tolist() == [to_micros(day(n / 10)) for n in (6, 7, 9)]
    assert (found.appearances["match"][found.matches["first"]].tolist(), found.smoothed_matches) == (
        [6, 7, 9],
        1,
    )


def test_a_retry_of_a_sealed_match_is_refused_and_one_of_a_kept_match_is_a_repeat(archive):
    late = match("late", "p1", "p2", day=1)
    log = LadderLog(*some_matches(100), late)
    seal(log, archive, day(5))
    had = log.standings
    outcome = log.send(*some_matches(100), late)
    assert [entry.event.match_id for entry, _ in outcome.refusals] == [f"m{n}" for n in range(50)]
    assert all("sealed" in reason for _, reason in outcome.refusals)
    assert not outcome.changes
    assert log.standings == had


@pytest.mark.parametrize("is_corrected_first", [False, True])
def test_a_match_that_was_corrected_to_an_earlier_day_is_kept_until_its_retry_would_be_refused(
    archive, is_corrected_first
):
    sent, log = match("typo", "a", "b", day=8), LadderLog()
    steps = [
        partial(log.send, sent),
        partial(log.command, "correct", matches=[match("typo", "a", "b", day=0)]),
    ]
    for step in steps[:: -1 if is_corrected_first else 1]:
        step()
    log.send(*some_matches(100))
    assert seal_record(log, archive, day(5)) is None
    seal(log, archive, day(9))
    assert log.send(sent).refusals
    assert log.standings["a"].matches == 1
    assert not log.ladder.notes.backdated


@pytest.mark.parametrize(
    "overtaking",
    [
        ("void", {"match_ids": ["m3"]}),
        ("ban", {"players": ["p1"]}),
        ("merge", {"player": "p1", "into": "p2"}),
        ("correct", {"matches": [match("m3", "p1", "p2")]}),
        ("rerate", {}),
        ("delete-ladder", {}),
    ],
    ids=lambda command: command[0],
)
def test_a_seal_is_passed_over_if_a_command_has_changed_its_matches(archive, overtaking):
    log = LadderLog(*some_matches(100))
    record = seal_record(log, archive, day(5))
    log.command(overtaking[0], **overtaking[1])
    log.send(record)
    assert not log.ladder.notes.sealed


def test_a_seal_applies_once_whatever_came_to_the_other_matches(archive):
    log = LadderLog(*some_matches(100))
    record = seal_record(log, archive, day(5))
    log.command("void", match_ids=["m70"])
    log.send(*some_matches(10, first=100), record, record)
    assert kept_ids(log) == [f"m{n}" for n in range(50, 110)]


def test_a_ban_reaches_only_what_is_not_sealed(archive):
    games = some_matches(100)
    log = LadderLog(*games)
    seal(log, archive, day(5))
    log.command("ban", players=["p1"])
    left = games[:50] + [game for game in games[50:] if '"p1"' not in msgspec.json.encode(game).decode()]
    expected = LadderLog(*left).standings
    del expected["p1"]
    assert log.figures == figures(list(expected.values()))


def test_a_sealed_match_cannot_be_corrected(archive):
    log = LadderLog(*some_matches(100))
    seal(log, archive, day(5))
    [(_, reason)] = log.command("correct", matches=[match("m3", "p1", "p2")]).refusals
    assert "sealed" in reason
    assert not log.ladder.notes.waiting


def test_a_void_is_taken_back_exactly_across_a_seal(archive):
    games = some_matches(100)
    log = LadderLog(*games, settings=SETTINGS)
    had = log.standings
    log.command("void", match_ids=["m70"])
    seal(log, archive, day(5))
    log.command("correct", matches=[games[70]], restore=True)
    assert log.standings == had


def test_metrics_still_count_sealed_matches(archive):
    games = [game | {"importance": 1 + n % 3} for n, game in enumerate(some_matches(400))]
    sealed, whole = LadderLog(*games), LadderLog(*games)
    for cut in (10, 30, 50):  # the last leaves no match at all
        seal(sealed, archive, day(cut))
        refresh_metrics(sealed.ladder), refresh_metrics(whole.ladder)
        ours, theirs = sealed.ladder.state.players.rows, whole.ladder.state.players.rows
        for field in ("poe", "clutch", "farming", "smurf"):
            assert ours[field] == pytest.approx(theirs[field])
        assert ours["entropy"] == pytest.approx(theirs["entropy"], rel=0.15)
    assert not len(sealed.ladder.state.matches)


def test_a_steady_ladders_tables_stop_growing(archive):
    log, sizes = LadderLog(), []
    for year in range(8):
        log.send(*some_matches(500, first=500 * year, seed=year))
        seal(log, archive, day(50 * year + 40))
        tables = log.ladder.tables.items()
        sizes.append(sum(table.rows.nbytes for name, table in tables if not name.startswith("journal")))
    assert max(sizes[1:]) < 1.1 * sizes[0]
    opening, points = (log.ladder.tables[name].rows for name in ("opening_players", "career_points"))
    assert (opening["points"] > MOST_POINTS // 2).all()
    assert (opening["points"] <= MOST_POINTS).all()
    for player in opening:
        numbers = points["number"][player["first_point"] :][: player["points"]]
        assert numbers.tolist() == list(range(0, player["rated"], numbers[1]))


def test_backfilled_matches_are_sealed_before_the_later_ones_that_arrived_first(archive):
    games = some_matches(100)
    log = LadderLog(*games[60:], *games[:60])
    log.command("resort")
    seal(log, archive, day(5))
    assert kept_ids(log) == [f"m{n}" for n in range(50, 100)]
    times = stored_history(log.ladder, np.arange(50)).played_at
    assert times.min() == to_micros(day(5))


def chart_points(log, *arguments):
    found = at_once(chart(MemorySource(log.ladder), "p1", *arguments))
    return found.complete, list(zip(found.step, found.at, found.rating, found.peak, found.floor, strict=True))


@pytest.mark.parametrize("cut", [30, 200], ids=["some matches", "all of them"])
def test_a_chart_still_spans_the_career(archive, cut):
    log = LadderLog(*some_matches(600))
    (_, whole), recent = chart_points(log), chart_points(log, 10)
    seal(log, archive, day(10))
    seal(log, archive, day(cut))
    is_complete, points = chart_points(log)
    assert is_complete
    assert (points[0], points[-1]) == (whole[0], whole[-1])
    assert MOST_POINTS // 2 < len(points) < len(whole)
    assert set(points) <= set(whole)
    assert (chart_points(log, 10) == recent) == (cut == 30)


@pytest.mark.parametrize("days", [3, 12, 25, 33], ids=lambda days: f"day {days} of 40, cut at 20")
def test_the_standings_at_an_earlier_time_are_the_same_on_either_side_of_the_cut(archive, days):
    log = LadderLog(*some_matches(100))
    log.command("season")
    log.send(*some_matches(300, first=100))

    def then():
        past = as_it_stood(log.ladder, day(days), partial(archive.histories, log.ladder))
        return figures(at_once(standings(past)))

    had = then()
    seal(log, archive, day(20))
    assert then() == had
    assert sum(count for name, count in had.items() if name.endswith(" matches")) == 2 * (10 * days + 1)


def are_sealed(log, archive, rows):
    history = History.of(msgspec.convert(rows, list[Match]))
    return sealed_rows(log.ladder, history, archive.pages(log.ladder)).tolist()


@pytest.mark.parametrize(
    "later",
    [("resort", {}), ("erase", {"players": ["p1"]}), ("merge", {"player": "p1", "into": "p3"})],
    ids=lambda command: command[0],
)
@pytest.mark.parametrize("is_sealed_first", [False, True])
def test_a_row_that_was_synced_is_known_as_sealed_under_its_new_id(archive, later, is_sealed_first):
    games = some_matches(20)
    log, fixed = LadderLog(*games), match("m3", "p1", "p2", 0.5, day=0.3)
    log.command("correct", matches=[fixed])
    steps = [partial(log.command, later[0], **later[1]), partial(seal, log, archive, day(1))]
    for step in steps[:: -1 if is_sealed_first else 1]:
        step()
    rows = [
        *games[:3],
        fixed | {"match_id": "from its new text"},
        match("stranger", "p1", "p2", day=0.3),
        *games[4:],
    ]
    assert are_sealed(log, archive, rows) == [True] * 4 + [False] + [True] * 6 + [False] * 10


def test_each_corrected_match_stands_for_one_row_among_identical_rematches(archive):
    def wins(*match_ids):
        return [match(match_id, "a", "b") for match_id in match_ids]

    log = LadderLog(match("x", "a", "b", 0), match("y", "a", "b", 0), match("young", "a", "b", day=9))
    log.send(*wins("late"))  # which is rated after the young one, and so is not sealed
    log.command("correct", matches=wins("x", "y"))
    seal(log, archive, day(1))
    assert are_sealed(log, archive, wins("x", "y", "new")) == [True, True, False]
    assert are_sealed(log, archive, wins("x edited", "y edited", "new")) == [True, True, False]
    assert are_sealed(log, archive, wins("late", "x")) == [False, True]


@pytest.mark.parametrize(
    "command", [("ban", {"players": ["p1"]}), ("merge", {"player": "p1", "into": "p2"})], ids=["ban", "merge"]
)
def test_an_export_keeps_the_seed_of_one_who_has_left_the_ladder_and_whose_sealed_matches_count(
    archive, command
):
    log = LadderLog()
    log.command("seed", players=[{"id": "p1", "rating": 1900}])
    log.send(*some_matches(100))
    seal(log, archive, day(5))
    log.command(command[0], **command[1])
    exported = b"".join(export_lines(log.ladder, archive.pages(log.ladder)))
    assert [(seed.id, seed.rating) for seed in read_turning_points(exported, "test").seeds] == [("p1", 1900)]
